/** The pages of a reading, newest first, until there is no more or `enough` says so. */
export async function pages<Page extends { readonly cursor?: string }>(
  read: (cursor?: string) => Promise<Page>,
  enough: (pages: readonly Page[]) => boolean = () => false,
) {
  const all = [await read()]
  for (const { cursor } of all) if (cursor && !enough(all)) all.push(await read(cursor))
  return all
}
