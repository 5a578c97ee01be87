package split_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

// catWithWarnings reads one file as a job would.
func catWithWarnings(t *testing.T, name, data string, o reader.Options) (text string, warnings []string, err error) {
	t.Helper()
	plan, err := newPlan(split.Input{Reader: o}, writeFile(t, filepath.Join(t.TempDir(), name), data))
	if err != nil {
		return "", nil, err
	}
	var out strings.Builder
	err = split.NewOpener(store.Local{}, func(w string) { warnings = append(warnings, w) }).Cat(&out, plan.Splits())
	return out.String(), warnings, err
}

func TestOtherKindsAreRefusedByName(t *testing.T) {
	for _, c := range []struct{ name, data, want string }{
		{"a.lzo", "\x89LZO\x00\r\n\x1a\n\x10", "lzop data, not text; read it with --decode 'lzop -dc'"},
		{"a.Z", "\x1f\x9d\x90\x31\x14", "--decode 'gzip -dc'"},
		{"a.br", "\x0f\x01\x80a\nb\x03", "--decode 'brotli -dc'"},
		{"a", compress(t, "deflate", "text\n"), "use --codec deflate"},
		{"a", "name" + strings.Repeat("\x00", 253) + "ustar  \x00", "a tar archive"},
		{"a.bam", compress(t, "gzip", "BAM\x01\x00\x00"), "--decode 'samtools view'"},
		{"a.db", "SQLite format 3\x00", "an SQLite database"},
		{"a", "\xff\xfe\x00\x00a\x00\x00\x00", "--encoding utf-32"},
		{"a.gz", compress(t, "zstd", "text\n"), "this is zstd data, not gzip data; name it .zst, or use --codec zstd"},
		{"a.gz", compress(t, "gzip", compress(t, "gzip", "text\n")), "gzip data inside gzip data"},
		{"a.lz4", "LZ4Block\x16\x02\x00\x00\x00\x02\x00\x00\x00", "lz4-java"},
		{"a.xz", "\x5d\x00\x00\x80\x00\xff\xff\xff\xff\xff\xff\xff\xff\x00", "--format=lzma"},
		{"a.snappy", "\x06\x141\n2\n3\n", "without framing"},
		{"a.zst", "\x28\xb5\x2f\xfd\x00\xa8\x09\x00\x00a", "--decode 'zstd -dc --long=31'"},
		{"a.deflate", compress(t, "deflate", "some text\n")[:9], "truncated deflate data"},
	} {
		if _, _, err := catWithWarnings(t, c.name, c.data, reader.Options{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %q: got %v, want %q", c.name, c.data, err, c.want)
		}
	}
}

func TestBinaryDataGetsOneWarning(t *testing.T) {
	type o = reader.Options
	for _, c := range []struct {
		name, data string
		options    o
		want       string
	}{
		{"a.png", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", o{}, "offset 8: this looks like binary data"},
		{"a", "\xc1\x11\x93\x12\xfe\x17", o{}, "offset 5: this looks like binary data"},
		{"a", "i\x00d\x00\n\x00", o{}, "--encoding utf-16le"},
		{"a", "\x00i\x00d\x00\n", o{}, "--encoding utf-16be"},
		{"a", "i\x00d\x00\n\x00", o{Encoding: "utf-16le"}, ""},
		{"a", "\xff\xfei\x00d\x00\n\x00", o{}, ""},
		{"a", "ab\x00cd\x00", o{Delimiter: "\x00"}, ""},
		{"a", "ab\x00cd\x00", o{Format: "text"}, ""},
		{"a", "hive\x01a\x02b\x03c\n\x1b[31mred\x1b[0m\x1e\x1f\f caf\xe9\x1a\n", o{}, ""},
		{"example.com.br", "São Paulo\n", o{}, ""},
		{"example.com.br", "S\xe3o Paulo\n", o{}, ""},
		{"a", "070701 caf\xe9\n", o{}, ""},
		{"a", "x^2\nDUCKDUCKDUCK\n", o{}, ""},
		{"a", "070701,a zip code\n", o{}, ""},
	} {
		_, warnings, err := catWithWarnings(t, c.name, c.data, c.options)
		if err != nil || len(warnings) != min(len(c.want), 1) || !strings.Contains(strings.Join(warnings, ""), c.want) {
			t.Errorf("%q: got %q, %v; want %q", c.data, warnings, err, c.want)
		}
	}
}

func TestEncodingNames(t *testing.T) {
	for _, c := range []struct{ names, data, want string }{
		{"utf_8 UTF8 utf-8-sig utf_8_sig cp65001 65001 utf8BOM", "\ufeffé", "é"},
		{"latin-1 latin_1 iso8859_1 ISO_8859-1 cp1252 CP-1252 Windows_1252 1252 28591", "\xe9", "é"},
		{"latin-9 iso8859_15 28605", "\xa4", "€"},
		{"cp437 IBM437 437 cp850 cp858", "\x82", "é"},
		{"cp037 ibm037 cp1140 cp1047", "\xc1", "A"},
		{"cp866 866", "\x80", "А"},
		{"koi8_r KOI8R", "\xe1", "А"},
		{"mac_roman MacRoman macintosh", "\x8e", "é"},
		{"cp936 ms936 936 WINDOWS-936 EUC-CN gb_2312 GB18030", "\xca\xfd", "数"},
		{"cp932 ms932 SJIS shiftjis Shift-JIS", "\x82\xa0", "あ"},
		{"euc_jp eucJP", "\xa4\xa2", "あ"},
		{"cp949 UHC euc_kr", "\xb0\xa1", "가"},
		{"hz-gb-2312", "~{J}~}", "数"},
		{"cp950 big5hkscs BIG-5", "\xa4\x40", "一"},
		{"utf_16_le utf-16-le UTF16LE UCS-2LE Unicode 1200", "\xe9\x00", "é"},
		{"utf_16_be BigEndianUnicode UCS-2BE", "\x00\xe9", "é"},
		{"utf-32 utf_32 UTF32 utf_32_le 12000", "\xff\xfe\x00\x00\xe9\x00\x00\x00", "é"},
		{"utf-32 UTF-32BE", "\x00\x00\xfe\xff\x00\x00\x00\xe9", "é"},
	} {
		for name := range strings.FieldsSeq(c.names) {
			if got, _, err := catWithWarnings(t, "a", c.data, reader.Options{Encoding: name}); got != c.want+"\n" {
				t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
			}
		}
	}
	for _, name := range []string{"ansi", "cp", "cp1", "utf-7", "-", "iso-2022-kr", "iso-2022-cn", "replacement"} {
		if err := (reader.Options{Encoding: name}).Validate(); err == nil {
			t.Errorf("%s passes for an encoding", name)
		}
	}
}

func TestDecode(t *testing.T) {
	type o = reader.Options
	long := strings.Repeat("0123456789\n", 200_000)
	for _, c := range []struct {
		name, data string
		options    o
		want, fail string
	}{
		{"a.gz", compress(t, "gzip", "a\r\nb"), o{Decode: "gzip -dc", Key: "offset"}, "0\ta\n3\tb\n", ""},
		{"a.csv.rot", "u\n\"1\n2\"\n", o{Decode: "tr u h", Header: "repeat", Terminator: "\x00"}, "h\x00\"1\n2\"\x00", ""},
		{"a", compress(t, "gzip", "a\n"), o{Decode: "cat", Codec: "gzip"}, "a\n", ""},
		{"a", "abc", o{Decode: "tr a x", Format: "whole"}, "xbc", ""},
		{"a", long, o{Decode: "cat"}, long, ""},
		{"a", long, o{Decode: "head -n 1"}, "0123456789\n", ""},
		{"a", "", o{Decode: "echo made"}, "made\n", ""},
		{"a", long, o{Decode: "cat; echo torn >&2; exit 3"}, "", "torn"},
		{"a", "a\n", o{Decode: "false | cat"}, "", `decode "false | cat" failed`},
		{"a", compress(t, "gzip", "a\n"), o{Decode: "cat"}, "", "add --codec gzip"},
		{"a", "a\n", o{Decode: "cat", Format: "sequence"}, "", "decode gives a stream"},
	} {
		got, _, err := catWithWarnings(t, c.name, c.data, c.options)
		if c.fail == "" && (err != nil || got != c.want) || c.fail != "" && (err == nil || !strings.Contains(err.Error(), c.fail)) {
			t.Errorf("%s: got %.40q, %v", c.options.Decode, got, err)
		}
	}
}

func TestPlanningRunsNoDecodeCommand(t *testing.T) {
	dir := t.TempDir()
	in := split.Input{MaxSplit: 2, Reader: reader.Options{Decode: "touch " + filepath.Join(dir, "ran")}}
	plan, err := newPlan(in, writeFile(t, filepath.Join(dir, "a"), "a\nb\nc\n"))
	must(t, err)
	entries, err := os.ReadDir(dir)
	must(t, err)
	if len(plan.Splits()) != 1 || slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == "ran" }) {
		t.Errorf("got %d splits, and the files %v", len(plan.Splits()), entries)
	}
}
