// `npm run demo -- --tui` without its build. Its pauses are just long enough for a test to leave during one.
import { demoInTui } from "#demo/tui"

if (!(await demoInTui(process.argv[2], 1_000))) process.exitCode = 1
