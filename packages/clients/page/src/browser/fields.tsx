/** @jsxImportSource solid-js */
import type { Form } from "@opencode/schema/form"
import { createSignal, For, onMount, Show } from "solid-js"
import { webClient } from "../address"
import { answerOf, applies } from "./form"
import { line } from "./words"

const LONGEST = 4000

function Choices(props: { readonly field: Extract<Form.Field, { type: "string" | "multiselect" }> }) {
  const { field } = props
  const { key, options = [] } = field
  return (
    <>
      <For each={options}>
        {(option) => (
          <label class="check">
            <input
              type={field.type === "string" ? "radio" : "checkbox"}
              name={key}
              value={option.value}
              checked={[field.default].flat().includes(option.value)}
            />
            <span>
              {line(option.label)} <span class="muted">{line(option.description ?? "", LONGEST)}</span>
            </span>
          </label>
        )}
      </For>
      <Show when={field.custom || options.length === 0}>
        <input
          name={key}
          aria-label="Your own answer"
          placeholder="Your own answer"
          value={options.length === 0 ? String(field.default ?? "") : ""}
        />
      </Show>
    </>
  )
}

function control(field: Form.Field, sessionID: string) {
  switch (field.type) {
    case "string":
    case "multiselect":
      return <Choices field={field} />
    case "boolean":
      return (
        <label class="check">
          <input type="checkbox" name={field.key} checked={field.default} />
          Yes
        </label>
      )
    case "external":
      return <a href={webClient(sessionID)}>This step is on another site. Answer in the web client</a>
    default:
      return (
        <input
          type="number"
          name={field.key}
          aria-label={line(field.title ?? field.key)}
          step={field.type === "integer" ? 1 : "any"}
          min={field.minimum}
          max={field.maximum}
          value={field.default ?? ""}
        />
      )
  }
}

/** The fields of one of opencode's forms. The server checks the answer. */
export function Fields(props: { readonly form: Form.Info }) {
  const { fields, sessionID } = props.form
  const [answer, setAnswer] = createSignal<Form.Answer>({})
  const read = () => setAnswer(answerOf(fields, new FormData(all.form ?? undefined)))
  const all = (
    <fieldset class="fields" onInput={read}>
      <For each={fields}>
        {(field) => (
          <fieldset hidden={!applies(field, answer())}>
            <legend>
              <strong>{line(field.title ?? "")}</strong> {line(field.description ?? "", LONGEST)}
            </legend>
            {control(field, sessionID)}
          </fieldset>
        )}
      </For>
    </fieldset>
  ) as HTMLFieldSetElement
  onMount(() => {
    read()
    all.querySelector("input")?.focus()
  })
  return all
}
