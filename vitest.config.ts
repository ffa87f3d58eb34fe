import { defineConfig } from "vitest/config"

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "{runtime,build,lab}/*/test/**/*.test.ts"],
    // Longer than the lab's own deadline, whose failure says what it was waiting for.
    testTimeout: 180_000,
    hookTimeout: 60_000,
    // The default leaves a core free, but a worker mostly waits for its server.
    maxWorkers: "100%",
    // State lives in each file's own lab, and a new process for each file would cost half a minute in all.
    isolate: false,
  },
})
