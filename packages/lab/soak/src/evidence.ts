import { Lab, type LabOptions } from "#lab/lab"

/**
 * Runs `body` in a lab of its own. With `LAB_KEEP`, the kept sandbox also gets the server's events, as `~/events.jsonl`.
 * A seed repeats the choices but not the timing, so the cause of a failure has to be read from the run that had it.
 */
export async function withEvidence<T>(options: LabOptions, body: (lab: Lab) => Promise<T>) {
  const lab = await Lab.start(options)
  const playing = body(lab)
  await Promise.allSettled([playing])
  if (process.env.LAB_KEEP)
    lab.sandbox.write("~/events.jsonl", lab.events.all.map((event) => `${JSON.stringify(event)}\n`).join(""))
  // After a failure, the stop cuts off the players that are left. Their errors must not hide the first one.
  const stopping = lab.stop()
  await Promise.allSettled([stopping])
  const found = await playing
  await stopping
  return found
}
