import path from "node:path"

/** A root in a directory with a config of its own, which is quicker than another server. */
export function rootWith(lab, directory, config) {
  lab.configure(directory, config)
  return lab.root({ location: { directory: path.join(lab.sandbox.project, directory) } })
}

/** What is wrong with the settings of a root's own directory. */
export async function problemsOf(lab, root) {
  const { directory } = (await root.info()).location
  const url = `/rpc/subagent/snapshot?location[directory]=${encodeURIComponent(directory)}`
  return (await lab.http.post(url, { input: { sessionID: root.id } })).output.problems
}

/** A child, in the background by default, whose first step is open as `hanging`. */
export async function hung(parent, input = {}) {
  const child = await parent.spawn({ background: true, ...input })
  await child.event("session.execution.started")
  return Object.assign(child, { hanging: await child.step() })
}

/** A child, in the foreground by default, that has answered. */
export async function finished(parent, answer = "Done.", input = {}) {
  const child = await parent.spawn(input)
  await child.finish(answer)
  await child.result
  return child
}
