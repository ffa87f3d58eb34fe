/** Every notice about `child`, once the tree is idle and so no more can come. */
export async function allNotices(parent, child) {
  await parent.rested()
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
