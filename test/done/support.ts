/** Calls a method of the RPC in the directory of this root. */
export async function rpc(lab, root, method, input) {
  const { directory } = (await root.info()).location
  const url = `/rpc/subagent/${method}?location[directory]=${encodeURIComponent(directory)}`
  return (await lab.http.post(url, { input })).output
}
