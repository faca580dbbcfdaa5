// Writes a ZIP archive, which is what a workbook is.

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

/** @param {number[][]} fields Little-endian numbers, each `[bytes, value]`. */
function packed(...fields) {
  const bytesOf = (/** @type {number[]} */ [length, value]) =>
    Array.from({ length }, (_, at) => (at < 4 ? value >>> (8 * at) : 0));
  return Uint8Array.from(fields.flatMap(bytesOf));
}

/** @param {Record<string, string[]>} files Each has an ASCII name, and its text in pieces. */
export async function zip(files) {
  const [VERSION, DEFLATE, FIRST_DAY] = [20, 8, 0x21];
  /** @type {BlobPart[][]} */
  const [parts, directory] = [[], []];
  const size = (/** @type {BlobPart[]} */ pieces) => new Blob(pieces).size;
  for (const [name, texts] of Object.entries(files)) {
    const chunks = Array.from(texts, (text) => new TextEncoder().encode(text));
    let crc = -1;
    for (const chunk of chunks) {
      for (let at = 0; at < chunk.length; at++) crc = CRC_TABLE[(crc ^ chunk[at]) & 255] ^ (crc >>> 8);
    }
    const plain = new Blob(chunks);
    const body = await new Response(plain.stream().pipeThrough(new CompressionStream("deflate-raw"))).blob();
    const method = packed([2, VERSION], [2, 0], [2, DEFLATE], [2, 0], [2, FIRST_DAY]);
    const sizes = packed([4, ~crc], [4, body.size], [4, plain.size], [2, name.length], [2, 0]);
    directory.push(
      packed([4, 0x02014b50], [2, VERSION]),
      method,
      sizes,
      packed([10, 0], [4, size(parts)]),
      name,
    );
    parts.push(packed([4, 0x04034b50]), method, sizes, name, body);
  }
  const count = Object.keys(files).length;
  const end = packed(
    [4, 0x06054b50],
    [4, 0],
    [2, count],
    [2, count],
    [4, size(directory)],
    [4, size(parts)],
    [2, 0],
  );
  return new Blob([...parts, ...directory, end]);
}
