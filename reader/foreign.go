package reader

const (
	fixConvert = "convert it, or take it as it is with --format whole"
	fixDecode  = "give --decode a command that reads it"
)

func decodeWith(command string) string { return "read it with --decode '" + command + "'" }

// foreign lists the kinds of file that no format or codec reads, and that must not be taken for text.
var foreign = []signature{
	{what: "an ORC file", magic: magic(`4f52430[0-8]`), fix: fixConvert},
	{what: "an ORC file", magic: magic(`4f5243`), footer: "\x03ORC", fix: fixConvert},
	{what: "a zip archive (as .xlsx is)", magic: magic(`504b(0304|0506)`), fix: "export it as CSV, or read its members with --members '*'"},
	{what: "an old Office file (as .xls is)", magic: magic(`d0cf11e0a1b11ae1`), fix: "export it as CSV first"},
	{what: "UTF-32 text", magic: magic(`fffe0000|0000feff`), fix: "use --encoding utf-32"},
	{what: "a tar archive", magic: magic(`7573746172(003030|202000)`), at: 257, fix: "read its members with --members '*'"},

	{what: "lzop data", magic: magic(`894c5a4f000d0a1a0a`), fix: decodeWith("lzop -dc")},
	{what: "Hadoop's LZO data", ext: ".lzo_deflate", weak: true, fix: "convert it with hadoop fs -text"},
	{what: "compress data (as .Z is)", magic: magic(`1f9d[08][9a-f]|1f9d[19]0`), weak: true, fix: decodeWith("gzip -dc")},
	{what: "lzip data", magic: magic(`4c5a49500[01]`), fix: decodeWith("lzip -dc")},
	{what: "LZMA data", magic: magic(`5d0000(..){2}(ffffffffffffffff|(..){5}000000)`), fix: decodeWith("xz -dc --format=lzma")},
	{what: "Brotli data", ext: ".br", weak: true, fix: decodeWith("brotli -dc")},
	{what: "zlib data", magic: magic(`78(01|5e|9c|da)`), weak: true, fix: "name it .deflate, or use --codec deflate"},
	{what: "zstd data from before version 0.8", magic: magic(`2[2-7]b52ffd`), fix: decodeWith("zstd -dc")},
	{what: "lz4-java's block stream", magic: magic(hexOf("LZ4Block") + `[12]`), weak: true, fix: fixDecode},
	{what: "Mozilla's LZ4 data", magic: magic(hexOf("mozLz40\x00")), fix: decodeWith("lz4jsoncat /dev/stdin")},
	{what: "snzip's own Snappy framing", magic: magic(`534e5a01`), fix: decodeWith("snzip -dc")},
	{what: "S2 data", magic: magic(`ff060000` + hexOf("S2sTwO")), fix: decodeWith("s2d -")},
	{what: "LZFSE data", magic: magic(`627678(2d|31|32|6e)`), weak: true, fix: decodeWith("lzfse -decode")},

	{what: "a 7z archive", magic: magic(`377abcaf271c`), fix: "unpack it first, or pipe it in: 7z x -so FILE | mrfs run -"},
	{what: "a RAR archive", magic: magic(`526172211a07`), fix: "unpack it first, or pipe it in: unrar p -inul FILE | mrfs run -"},
	{what: "a cpio archive", magic: magic(`30373037303[127]`), weak: true, fix: decodeWith("cpio -i --to-stdout")},
	{what: "encrypted by age", magic: magic(hexOf("age-encryption.org/v1\n")), fix: decodeWith("age -d -i KEY")},
	{what: "encrypted by openssl", magic: magic(hexOf("Salted__")), weak: true, fix: decodeWith("openssl enc -d ...")},
	{what: "encrypted by GnuPG", ext: ".gpg", weak: true, fix: decodeWith("gpg -dq")},

	{what: "an Arrow or Feather file", magic: magic(hexOf("ARROW1\x00\x00") + `|46454131`), weak: true, fix: fixConvert},
	{what: "an Arrow stream", magic: magic(`ffffffff....000010000000`), fix: fixConvert},
	{what: "a Hadoop TFile (as YARN's aggregated logs are)", magic: magic(`d111d36891b5d7b6`), fix: "pipe it in: yarn logs -applicationId ID | mrfs run -"},
	{what: "an HDF5 or NetCDF file", magic: magic(`894844460d0a1a0a|4344460[125]00`), fix: fixConvert},
	{what: "an SQLite database", magic: magic(hexOf("SQLite format 3\x00")), fix: "pipe a query in: sqlite3 -csv FILE QUERY | mrfs run -"},
	{what: "a DuckDB database", magic: magic(hexOf("DUCK")), at: 8, weak: true, fix: "pipe a query in: duckdb -csv FILE QUERY | mrfs run -"},
	{what: "a NumPy array", magic: magic(`93` + hexOf("NUMPY")), fix: fixConvert},
	{what: "a Python pickle", magic: magic(`800[45]95`), fix: fixConvert},
	{what: "a TFRecord file", ext: ".tfrecord", weak: true, fix: fixDecode},
	{what: "R's saved data", magic: magic(`(5244583[23]0a)?580a0000000[23]`), fix: "export it as CSV first"},
	{what: "a SAS, SPSS or Stata file", magic: magic(`0{24}c2ea8160|24464c3[23]40|` + hexOf("<stata_dta>")), fix: "export it as CSV first"},
	{what: "a BAM or CRAM file", magic: magic(`42414d01|4352414d0[1-4]`), fix: decodeWith("samtools view")},
	{what: "a BCF file", magic: magic(`42434602`), fix: decodeWith("bcftools view")},
	{what: "a packet capture", magic: magic(`d4c3b2a1|a1b2c3d4|4d3cb2a1|0a0d0d0a.{8}4d3c2b1a`), fix: decodeWith("tcpdump -nr -")},
	{what: "a PDF document", magic: magic(hexOf("%PDF-") + `3.2e3.`), fix: decodeWith("pdftotext - -")},
}
