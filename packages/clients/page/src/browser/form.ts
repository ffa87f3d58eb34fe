import type { Form } from "@opencode/schema/form"

/** What was entered in a field. Where there are both, a typed text comes after the choices, and so wins over one. */
function valueOf(field: Form.Field, entered: FormData): Form.Value | undefined {
  const values = entered.getAll(field.key).filter((value): value is string => typeof value === "string" && value !== "")
  if (field.type === "boolean") return values.length > 0
  if (values.length === 0) return undefined
  if (field.type === "multiselect") return [...new Set(values)]
  return field.type === "string" ? values.at(-1) : Number(values[0])
}

/** Whether a field is asked, given the answers to those before it. */
export const applies = (field: Form.Field, answer: Form.Answer) =>
  field.type === "external" ||
  (field.when ?? []).every(({ key, op, value }) => {
    const given = Object.hasOwn(answer, key) ? answer[key] : undefined
    return given !== undefined && [given].flat().includes(value) === (op === "eq")
  })

export const answerOf = (fields: readonly Form.Field[], entered: FormData) =>
  fields.reduce<Form.Answer>((answer, field) => {
    const value = applies(field, answer) ? valueOf(field, entered) : undefined
    return value === undefined ? answer : { ...answer, [field.key]: value }
  }, {})
