import { createHash } from "node:crypto"

const LC_SEGMENT_64 = 0x19
const LC_CODE_SIGNATURE = 0x1d
const CODE_DIRECTORY = 0xfade0c02

/** What macOS checks of an executable before it runs it. `signature` is absent if it has none. */
export function inspect(file) {
  const commands = []
  for (let at = 32; commands.length < file.readUInt32LE(16); at += file.readUInt32LE(at + 4))
    commands.push(file.subarray(at))
  const ofType = (type) => commands.filter((command) => command.readUInt32LE(0) === type)
  const last = ofType(LC_SEGMENT_64).at(-1)
  const [signed] = ofType(LC_CODE_SIGNATURE)
  return {
    bytesAfterSegments: file.length - Number(last.readBigUInt64LE(40) + last.readBigUInt64LE(48)),
    signature: signed && signature(file, signed.readUInt32LE(8)),
  }
}

// A signature is a list of blobs. One of them, the code directory, has a hash of each page that comes before the list.
function signature(file, start) {
  const directory = Array.from({ length: file.readUInt32BE(start + 8) })
    .map((_, index) => file.subarray(start + file.readUInt32BE(start + 16 + 8 * index)))
    .find((blob) => blob.readUInt32BE(0) === CODE_DIRECTORY)
  const hashes = directory.subarray(directory.readUInt32BE(16))
  const code = file.subarray(0, directory.readUInt32BE(32))
  const size = 2 ** directory.readUInt8(39)
  const fits = (page) =>
    createHash("sha256")
      .update(code.subarray(page * size, (page + 1) * size))
      .digest()
      .equals(hashes.subarray(page * 32, (page + 1) * 32))
  const pages = Array.from({ length: Math.ceil(code.length / size) }, (_, page) => page)
  return { wrongPages: pages.filter((page) => !fits(page)).length, bytesNotCovered: start - code.length }
}
