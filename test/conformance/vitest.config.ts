import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/conformance/*.conformance.ts'],
    globalSetup: 'test/harness/global-setup.ts',
    // One wait can span several of Kruise's timed pauses.
    env: { STEPWELL_TEST_PATIENCE_MS: '240000' },
    reporters: ['verbose'],
    testTimeout: 600_000,
    // Most of a case's time is pauses and grace periods.
    maxConcurrency: 16,
  },
});
