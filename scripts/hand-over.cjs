const { spawn } = require("node:child_process")
const { constants } = require("node:os")
const { isatty } = require("node:tty")

const SIGNALS = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"].filter(
  (name) => name in constants.signals,
)

/**
 * Runs a program with this process's signals. Resolves if it succeeds; otherwise this process ends the way it did.
 * SIGKILL cannot be passed on, and leaves the program running.
 */
exports.runChild = (command, args, options) => {
  const child = spawn(command, args, { stdio: "inherit", ...options })
  // A terminal sends its keys' signals to the child too, and opencode takes a second one as "skip the shutdown".
  const fromKeys = [0, 1, 2].some(isatty) ? ["SIGINT", "SIGQUIT"] : []
  const forward = (signal) => fromKeys.includes(signal) || child.kill(signal)
  SIGNALS.forEach((signal) => process.on(signal, forward))

  return new Promise((resolve) => {
    child.on("error", (error) => {
      console.error(`Cannot start ${command}: ${error.message}`)
      process.exit(126)
    })
    child.on("exit", (code, signal) => {
      SIGNALS.forEach((each) => process.off(each, forward))
      if (code === 0) return resolve()
      if (signal && signal !== "SIGUSR1") process.kill(process.pid, signal)
      process.exit(code ?? 128 + constants.signals[signal])
    })
  })
}
