// Export tells 2.3.0 by this file.
export * as SubagentReport from "./subagent-report.js"
