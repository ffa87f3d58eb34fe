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

/** These also run on stock opencode with the plugin. A test there that only our binary can pass says what it `needs`. */
const ON_PLUGIN = [
  "test/tools/{access,cancel,files,fork,send,status,transcript}.test.ts",
  "test/alerts/{notices,settings}.test.ts",
  "test/limits/{caps,defaults,goal,rescue,running}.test.ts",
  "test/notices/{crash-serve,crash-service,once,stopped-inbox,undo}.test.ts",
  "test/done/*.test.ts",
  "test/changes/{apply,clients,moved,order,overwrite,private,removed,repositories,restart,turn,undo,wiped,worktree}.test.ts",
  "test/people/rpc.test.ts",
  "test/tui/needs.test.ts",
  "packages/lab/soak/test/soak.test.ts",
]

const shared = {
  // Longer than the lab's own deadline, whose failure says what it was waiting for.
  testTimeout: 180_000,
  hookTimeout: 60_000,
  // State lives in each file's own lab, and a new process for each file would cost half a minute in all.
  isolate: false,
  setupFiles: ["packages/supervisor/test/like-bun.ts"],
}

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...shared,
          name: "binary",
          include: ["test/**/*.test.ts", "{packages/**,patches/bridge}/test/**/*.test.ts"],
        },
      },
      { test: { ...shared, name: "plugin", include: ON_PLUGIN, env: { LAB_HOST: "plugin" } } },
    ],
    // The default leaves a core free, but a worker mostly waits for its server.
    maxWorkers: "100%",
    sequence: { sequencer: LongFirst },
  },
})
