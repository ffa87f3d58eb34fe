const snapshot = (session) => session.server.http.rpc("subagent", "snapshot", { sessionID: session.id })

/** The status record of a descendant, as the server of this handle sees it. */
export async function record(child) {
  return (await snapshot(child)).sessions.find((status) => status.sessionID === child.id)
}

export function reaches(child, state) {
  return child.server.until(`${child.id} to be ${state}`, async () => {
    const status = await record(child)
    return status?.state === state && status
  })
}

/** The states that were announced for a descendant so far. */
export function announced(child) {
  return child.server.events.all
    .filter((event) => event.type === "rpc.subagent.state" && event.data.sessionID === child.id)
    .map((event) => event.data.state)
}

/** Every notice about `child`, once the tree is idle and so no more can come. */
export async function allNotices(parent, child) {
  await parent.server.until("the tree to be idle", async () => (await snapshot(parent)).tree.state === "idle")
  return parent.notices(child)
}

export const allStates = async (parent, child) => (await allNotices(parent, child)).map((notice) => notice.state)

/** A shell command that runs until `release` is called. */
export function gate(lab) {
  const file = `gate-${crypto.randomUUID()}`
  return {
    command: `until [ -e ${file} ]; do sleep 0.05; done; echo opened`,
    release: () => lab.sandbox.write(file, ""),
  }
}
