import { Effect } from "effect"
import { isInstalled } from "./command"

function howToUpdate() {
  const how = isInstalled()
    ? "run `git pull` and `npm install -g --install-links .` in its clone"
    : "run `git pull` and `npm run build` in its clone, or download a newer binary"
  return `This is opencode-supervise, an unofficial build, and an official update would remove its features. To update it, ${how}.`
}

/** opencode's updater, made unable to look for or install anything. */
export function updater<Updater>(stock: Updater) {
  const refuse = () => Effect.fail(new Error(howToUpdate()))
  return {
    ...stock,
    run: () => Effect.void,
    check: () => Effect.succeed({ type: "unavailable", message: howToUpdate() }),
    apply: refuse,
    upgrade: refuse,
  }
}

export const upgrade = () =>
  decline(`${howToUpdate()}\nTo update the official opencode, run its own \`opencode upgrade\`.`)

// Stock's command stops every service and removes the cache folder that all builds of opencode share.
export function uninstall() {
  const how = isInstalled()
    ? "run `npm uninstall -g opencode-supervise` and delete this file"
    : "delete its checkout, or this file"
  return decline(
    `This is opencode-supervise, an unofficial build. To remove it, ${how}: ${process.execPath}\n` +
      "To remove the official opencode, run its own `opencode uninstall`.",
  )
}

function decline(message: string) {
  return Effect.sync(() => {
    process.stderr.write(`${message}\nNothing was changed.\n`)
    process.exitCode = 1
  })
}
