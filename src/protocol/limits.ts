const MIB = 1024 * 1024

export const limits = {
  maxDeadlineMs: 3000,
  maxRequestBytes: 16 * MIB,
  maxSourceBytes: 16 * MIB,
  maxGateBytes: 64 * MIB,
  maxGateSources: 10_000,
  maxGateSteps: 100_000,
  maxGateReceipts: 500_000,
  maxListEntries: 1000,
  maxTextBytes: 1024,
  maxLabels: 32,
  maxAudience: 100,
} as const
