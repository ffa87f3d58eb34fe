import { expect, test } from "vitest"
import { CommandLine } from "#core/changes/command-line"

test.each([
  "cat a.txt",
  "ls",
  "cd src && grep -rin 'a > b; rm c' . 2>/dev/null | head -20",
  "git log --oneline -5 2>&1 || echo none\n",
  "find . -name '*.ts' | wc -l",
  "sed -n '1,40p' a.txt | grep -i b",
])("%j only reads", (command) => expect(CommandLine.onlyReads(command)).toBe(true))

test.each([
  "",
  "catalog",
  "cat a > b",
  "cat a >> /dev/null.txt",
  "cat a | tee b",
  "cat a; rm a",
  "cat a & rm a",
  "cat a\nrm a",
  'echo "$(rm a)"',
  "echo `rm a`",
  "diff a <(rm b)",
  "find . -delete",
  "find . -name a '-exec' rm {} +",
  "sed -n -Ei 1p a",
  "git diff --output=a",
  "git clean -f",
  "git stash",
  "rg --pre ./script a",
])("%j may change files", (command) => expect(CommandLine.onlyReads(command)).toBe(false))
