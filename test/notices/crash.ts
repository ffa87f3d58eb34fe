import { sql } from "#lab/store"
import { hung } from "../sessions"

/** Waits until a checkpoint holds `text`. */
export function checkpointed(lab, text) {
  return lab.poll(`a checkpoint of "${text}"`, () => sql(lab, `select 1 from kv where instr(value, '${text}')`).length)
}

/** A child that hangs after some text and half a `write`, both marked with its ID. */
export async function halfWritten(root, input) {
  const child = await hung(root, input)
  await child.hanging
    .text(`Text of ${child.id}.`)
    .toolInput("write", `{"path":"out.md","content":"Input of ${child.id}`)
    .received()
  return child
}

export const saved = (lab, child) => checkpointed(lab, `Input of ${child.id}`)
export const work = (child) => new RegExp(`Text of ${child.id}\\.[^]*Input of ${child.id}`)
