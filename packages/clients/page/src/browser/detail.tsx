/** @jsxImportSource solid-js */
import { createMemo, Index, Show } from "solid-js"
import { checkOf, costOf, remedyOf } from "#view/look"
import { needOf } from "#view/needs"
import { costWords } from "#view/since"
import { count, dollars, dotted } from "#view/text"
import { webClient } from "../address"
import { Ask } from "./ask"
import { Changes } from "./changes"
import { usePage } from "./context"
import { Draft } from "./draft"
import type { Tree } from "./forest"
import { Inbox } from "./inbox"
import { Each, Icon, Link, State, Tally, Text, toneOf, type Subject } from "./parts"
import { Actions } from "./remedies"
import { Timeline } from "./timeline"
import { Transcript } from "./transcript"
import { askOf, line, reasons, rootState, titleOf } from "./words"

const Problems = (props: { readonly tree: Tree }) => (
  <Index each={props.tree.problems}>
    {(problem) => <p class="note on-warning">{line(problem().message, 1000)}</p>}
  </Index>
)

function Root(props: { readonly tree: Tree }) {
  const { deeds } = usePage()
  const answer = () => {
    const [ask, name] = [askOf(props.tree), `"${titleOf(props.tree.title)}"`]
    if (ask) deeds.open((closing) => <Ask {...ask} {...closing} name={name} />)
  }
  return (
    <>
      <header>
        <h2>
          <bdi>{titleOf(props.tree.title)}</bdi>
        </h2>
        <p class="facts">
          <span class={`state ${rootState(props.tree).tone}`}>{rootState(props.tree).text}</span>
          <Tally of={props.tree.sessions} />
          <span>{dotted(costWords(props.tree.sessions), line(props.tree.directory ?? ""))}</span>
          <a href={webClient(props.tree.rootID)}>Open in the web client</a>
        </p>
      </header>
      <Problems tree={props.tree} />
      <Show when={askOf(props.tree)}>
        <p class="note on-warning bar">
          <span class="grow">This session itself waits for your answer.</span>
          <button class="primary" onClick={answer}>
            Answer…
          </button>
        </p>
      </Show>
      <Show when={props.tree.sessions.length > 0} fallback={<p class="muted">This session has no subagents.</p>}>
        <Timeline tree={props.tree} sessionID={props.tree.rootID} />
      </Show>
    </>
  )
}

function Child(props: Subject) {
  const titleBy = (sessionID?: string) => {
    const status = props.tree.sessions.find((each) => each.sessionID === sessionID)
    return status && titleOf(status.description)
  }
  const cost = () => {
    const { cost, subtree } = props.status
    const below = subtree && costOf(props.status) > cost && count(subtree.sessions - 1, "subagent")
    return below ? `${dollars(costOf(props.status))} with its ${below}` : costWords([props.status])
  }
  // The advice for its state no longer holds once a copy has taken over its work.
  const advice = () => {
    const { action, person } = remedyOf(props.status)
    return props.status.forks && needOf(props.status)?.action !== action ? undefined : person
  }
  const forks = () => props.tree.sessions.filter((each) => props.status.forks?.includes(each.sessionID))
  return (
    <>
      <header>
        <p class="facts">
          <Link to={props.tree.rootID}>{titleOf(props.tree.title)}</Link>
          <Show when={titleBy(props.status.parentID)}>
            {(title) => <Link to={props.status.parentID}>› {title()}</Link>}
          </Show>
        </p>
        <h2>
          <Icon status={props.status} /> <bdi>{titleOf(props.status.description)}</bdi>
        </h2>
        <p class="facts">
          <State {...props} />
          <span>{line(dotted(props.status.agent, props.status.model, cost()))}</span>
          <Show when={titleBy(props.status.forkedFrom)}>
            {(title) => <Link to={props.status.forkedFrom}>Forked from {title()}</Link>}
          </Show>
          <a href={webClient(props.status.sessionID)}>Open in the web client</a>
        </p>
      </header>
      <Problems tree={props.tree} />
      <Show when={reasons(props.status).length > 0 || advice()}>
        <div class={`note on-${toneOf(props.status)}`}>
          <Index each={reasons(props.status)}>{(reason) => <strong>{reason()}</strong>}</Index>
          <Show when={advice()}>
            <span>{advice()}</span>
          </Show>
        </div>
      </Show>
      <Actions {...props} />
      <Show when={forks().length > 0}>
        <section aria-label="Forks">
          <h3>Forks</h3>
          <Each of={forks()} key={(fork) => fork.sessionID}>
            {(fork) => (
              <p class="facts">
                <Link to={fork().sessionID}>{titleOf(fork().description)}</Link>
                <State tree={props.tree} status={fork()} />
              </p>
            )}
          </Each>
        </section>
      </Show>
      <Inbox status={props.status} />
      <Show when={checkOf(props.status)}>
        <section aria-label="Check">
          <Text text={checkOf(props.status) ?? ""} />
          <Show when={props.status.check?.attempts ? props.status.check.output : undefined}>
            {(output) => <Text text={output()} />}
          </Show>
        </section>
      </Show>
      <Draft status={props.status} />
      <Changes {...props} />
      <Timeline {...props} sessionID={props.status.sessionID} />
      <Transcript {...props} />
    </>
  )
}

/** A root or a subagent. It is made anew for each, so nothing that was typed or read for one can reach another. */
export function Detail(props: { readonly sessionID: string }) {
  const { forest } = usePage()
  const { sessionID } = props
  const tree = createMemo(() => forest.treeOf(sessionID))
  // An action that is under way may still read these when the subagent has gone.
  const last = createMemo<Tree | undefined>((before) => tree() ?? before)
  const status = createMemo(() => last()?.sessions.find((each) => each.sessionID === sessionID))
  const absent = () =>
    forest.missing() === sessionID ? "This server has no such session. It may have been deleted." : "Loading…"
  return (
    <Show when={tree()} fallback={<p class="muted">{absent()}</p>}>
      <Show when={status()} fallback={<Root tree={last()!} />}>
        <Child tree={last()!} status={status()!} />
      </Show>
    </Show>
  )
}
