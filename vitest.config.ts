import { defineConfig } from "vitest/config"
import { BaseSequencer, type TestSpecification } from "vitest/node"

// These files are short and take minutes. With no timings of an earlier run, vitest goes by size and starts them last.
const LONG = /test\/(install|releases|rescue|export\/alone|soak|model\/model|faults\/endings)\.test\.ts$/

class LongFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const long = (file: TestSpecification) => Number(LONG.test(file.moduleId))
    return (await super.sort(files)).toSorted((a, b) => long(b) - long(a))
  }
}

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "packages/**/test/**/*.test.ts", "patches/bridge/test/**/*.test.ts"],
    // Longer than the lab's own deadline, whose failure says what it was waiting for.
    testTimeout: 180_000,
    hookTimeout: 60_000,
    // The default leaves a core free, but a worker mostly waits for its server.
    maxWorkers: "100%",
    // State lives in each file's own lab, and a new process for each file would cost half a minute in all.
    isolate: false,
    sequence: { sequencer: LongFirst },
  },
})
