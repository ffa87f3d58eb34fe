export function reaches(child, state) {
  return child.server.until(`${child.id} to be ${state}`, async () => {
    const status = await child.record()
    return status?.state === state && status
  })
}

/** Every notice about `child`, once the tree is idle and so no more can come. */
export async function allNotices(parent, child) {
  await parent.server.until("the tree to be idle", async () => (await parent.snapshot()).tree.state === "idle")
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
