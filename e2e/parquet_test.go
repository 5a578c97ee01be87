package e2e

import (
	"fmt"
	"strings"
	"testing"

	"mrfs/internal/testing/rowtest"
	"mrfs/internal/testing/s3test"
	"mrfs/internal/testing/testenv"
)

// withTyped copies the Parquet and Avro fixtures that match a pattern into the sandbox.
func withTyped(s *sandbox, pattern string) *sandbox {
	s.t.Helper()
	for _, name := range rowtest.Names(s.t, pattern) {
		s.write(name, string(rowtest.Read(s.t, name)))
	}
	return s
}

// python runs a program in the sandbox that has pyarrow and DuckDB, and returns what it prints.
func (s *sandbox) python(program string) string {
	s.t.Helper()
	asTester := *s
	asTester.user = nil
	return asTester.sh(`"$1" -c "$2"`, testenv.Python(s.t), "import duckdb, pyarrow.parquet as pq\n"+program)
}

func TestTypedFilesInEveryCommand(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		withTyped(s, "events*").want(`
			for file in events-snappy.parquet events-snappy.avro; do
				cp $file unnamed; job='unnamed --split-size 2000'
				mrfs run -q $job --map cat | cmp - events.jsonl
				mrfs verify $job | awk 'NR == 2 { print $4 }'
				mrfs mount mnt $job
				cat mnt/in/main/* | cmp - events.jsonl
				find mnt/records/main -type f | sort | sed -n 3p | xargs head -c 8; echo
				mrfs unmount mnt
				mrfs inspect $job > shown; grep -o -m 1 'into this row group\|into the block' shown
			done`,
			"700\n{\"id\":4,\ninto this row group\n700\n{\"id\":4,\ninto the block\n")
	})
}

func TestTypedRowsAsCSVAndTSV(t *testing.T) {
	t.Parallel()
	s := withTyped(newSandbox(t), "types.*")
	s.sh(`mkdir -p lake/day=1 lake/day=2; mv types.parquet lake/day=1; mrfs run -q <(echo '{"extra":"x"}') -o lake/day=2 --out-format parquet --out-schema extra:string`)
	s.want(`mrfs cat lake --recursive --columns extra,day,int8 --as csv --header repeat`, "extra,day,int8\n,1,-128\n,1,127\n,1,\nx,2,\n")
	s.want(`mrfs run -q lake --recursive --combine --columns extra,date --as tsv 2>&1`, "\\N\t0001-01-01\n\\N\t2024-02-29\n\\N\t\\N\nx\t\\N\n")
	s.want(`mrfs cat lake --recursive --columns dya 2>&1 > /dev/null | grep -c 'warning: .* no column "dya".*--columns'`, "1\n")
	s.wantError(`mrfs cat avrotypes.jsonl --columns int`, 2, "columns", "parquet or avro")
	s.wantError(`mrfs cat lake --as xml`, 2, "jsonl, csv, tsv")
}

func TestBadTypedFilesNameTheFileAndOffset(t *testing.T) {
	t.Parallel()
	s := withTyped(newSandbox(t), "events-n*")
	s.sh(`head -c 9000 events-none.parquet > cut.parquet; head -c 9000 events-null.avro > cut.avro
		cp events-none.parquet flipped; printf x | dd of=flipped bs=1 seek=100 conv=notrunc status=none
		printf PAREsecretsecretPARE > secret; printf 'ORC\n\0\3ORC\27' > orc
		: > empty.PARQUET; head -c 3 cut.avro > begun.avro; head -c 100 /dev/zero > zeroed.parquet; echo 'Not Found' > page.parquet`)
	s.want(`mrfs cat page.parquet 2>&1 | grep -c 'warning: .*named as a Parquet file.*--format text\|^Not Found$'`, "2\n")
	for file, want := range map[string]string{
		"cut.parquet":    "cut.parquet: offset 8992: truncated Parquet file",
		"cut.avro":       "truncated or corrupt Avro file",
		"empty.PARQUET":  "empty.PARQUET: offset 0: this file is empty",
		"begun.avro":     "begun.avro: offset 3: not an Avro file",
		"zeroed.parquet": "zeroed.parquet: offset 92: not a Parquet file",
		"flipped":        `flipped: offset 4: column "id": corrupt Parquet file: a page has a wrong checksum`,
		"secret":         "secret: offset 12: this Parquet file is encrypted",
		"orc":            "orc: offset 0: this is an ORC file",
	} {
		s.wantError(`mrfs cat `+file+` > /dev/null`, 1, want)
	}
}

func TestOthersReadBackTheParquetThatWeWrite(t *testing.T) {
	t.Parallel()
	s := withTyped(newSandbox(t), ".parquet")
	s.sh(`mrfs run -q types.parquet -o types --out-format parquet --out-schema input
		for codec in snappy gzip zstd lz4 none; do
			mrfs run -q events-none.parquet --split-size 2000 --map cat -o $codec --out-format parquet --out-schema input --compress $codec
		done`)
	got := s.python(`
for source, outs in ("types.parquet", ["types"]), ("events-none.parquet", ["snappy", "gzip", "zstd", "lz4", "none"]):
    for out in outs:
        ours, theirs = pq.read_table(out, page_checksum_verification=True), pq.read_table(source)
        assert ours.schema == theirs.schema, ours.schema
        for name in theirs.column_names:
            assert ours[name].equals(theirs[name]) or name == "float" and str(ours[name]) == str(theirs[name]), name
        ours, theirs = duckdb.sql(f"FROM '{out}/*.parquet'"), duckdb.sql(f"FROM '{source}'")
        assert ours.types == theirs.types, ours.types
        assert ours.select("COLUMNS(*)::TEXT").fetchall() == theirs.select("COLUMNS(*)::TEXT").fetchall(), out
chunks = pq.read_metadata("types/part-m-00000.parquet").row_group(0)
for chunk in map(chunks.column, range(chunks.num_columns)):
    if chunk.path_in_schema in ("int8", "uint32", "decimal9", "decimal38", "float"):
        print(chunk.compression, chunk.statistics.null_count, chunk.statistics.min, chunk.statistics.max)`)
	want := "SNAPPY 1 -128 127\nSNAPPY 1 0 4294967295\nSNAPPY 0 None None\nSNAPPY 1 -0.05 9999999.90\n" +
		"SNAPPY 1 -" + strings.Repeat("9", 28) + ".9999999999 1.0000000000\n"
	if got != want {
		t.Errorf("the statistics are:\n%s", got)
	}
}

func TestParquetIsRoutedFromRunAndTheMount(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(`seq 300 | awk '{ printf "k%d\t{\"n\":%d}\n", $1 % 100, $1 }' > keyed
			job='--out-format parquet --out-schema n:int'
			mrfs run -q keyed --split-size 1000 -o ran $job --route 'key={key}/data.parquet'
			mrfs exec -o mounted $job --route '{key}' -- sh -c 'cp keyed "$MRFS"/out/main/a'
			mrfs exec -o named $job -- sh -c 'for name in a b.parquet; do cut -f2 keyed > "$MRFS"/out/main/$name; done'
			ls ran/key=k7 named; mrfs cat ran/key=k7 mounted/k7.parquet --columns key,n --as csv`,
			"named:\n_SUCCESS\na.parquet\nb.parquet\n\nran/key=k7:\ndata.parquet\nk7,7\nk7,107\nk7,207\n,7\n,107\n,207\n")
	})
}

func TestAValueThatDoesNotFitFailsTheJob(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	s.write("rows", "\ufeff{\"price\":1.5}\r\n\n{\"price\":1.005}\n")
	const job, want = ` -o out --out-format parquet --out-schema 'price:decimal(9,2)' `, `record 3: column "price": "1.005" does not fit the type decimal(9,2)`
	s.wantError(`mrfs run -q rows`+job, 1, want)
	if r := s.try(`mrfs exec` + job + `-- sh -c 'cat rows > "$MRFS"/out/main/a; true'`); r.status == 0 || !strings.Contains(r.stderr, want) {
		t.Errorf("through the mount: %+v", r)
	}
	s.want(`find . -name '*.parquet' -o -name _SUCCESS`, "")
	s.wantError(`mrfs run -q rows`+job+`--compress bzip2`, 2, "snappy, gzip, zstd, lz4, none")
}

func TestInputSchemaCoversEveryFile(t *testing.T) {
	t.Parallel()
	s := withTyped(newSandbox(t), "types.avro")
	s.sh(`write() { mrfs run -q <(echo "$3") -o $1 --out-format parquet --out-schema $2; }
		write old id:long '{"id":1}'; write new 'tags:list<string>,id:long' '{"id":2,"tags":["a"]}'; write odd id:string '{}'`)
	const out = ` -o out --if-exists replace --out-format parquet --out-schema input`
	s.want(`mrfs run -q old new`+out+`; mrfs cat out`, `{"id":1,"tags":null}`+"\n"+`{"id":2,"tags":["a"]}`+"\n")
	s.want(`mrfs run -q avrotypes.avro --columns money,map`+out+`; mrfs cat out --head 1`, `{"money":-0.05,"map":{"a":[1,null],"b":[]}}`+"\n")
	s.wantError(`mrfs run -q old odd`+out, 1, `column "id" is long in`, "but string in")
	s.wantError(`mrfs run -q avrotypes.avro`+out, 1, `column "union"`, "--columns")
}

func TestExampleFilterParquet(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "jq")
	s := withTyped(withExamples(newMountSandbox(t)), "events-z*.parquet")
	s.sh(`for year in 2023 2024; do mkdir -p lake/year=$year; cp events-zstd.parquet lake/year=$year; done
		"$examples/filter-parquet.sh" lake year,n,s 'select(.year == "2024" and .n == 7)' out --split-size 1000`)
	got := s.python(`
ours = duckdb.sql("FROM 'out/*.parquet'")
print(ours.types, ours.fetchall() == duckdb.sql("SELECT '2024', n, s FROM 'events-zstd.parquet' WHERE n = 7").fetchall(), len(ours) > 100)`)
	if got != "[VARCHAR, INTEGER, VARCHAR] True True\n" {
		t.Errorf("DuckDB finds %s", got)
	}
}

func TestParquetFromATable(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	s.write("a.csv", "\ufeffid;note;when\r\n1;\"two\nlines\";2024-05-01\r\n2;\"\";\r\n\r\n3;;2024-05-03\r\n")
	s.write("a.tsv", "id\tnote\n\\N\tC:\\new\n\t\n")
	const job = ` --table --if-exists replace -o out --out-format parquet `
	s.want(`mrfs run -q a.csv --split-size 20`+job+`; mrfs cat out; ls out | head -2`,
		`{"id":"1","note":"two\nlines","when":"2024-05-01"}`+"\n"+`{"id":"2","note":"","when":null}`+"\n"+`{"id":"3","note":null,"when":"2024-05-03"}`+"\n_SUCCESS\npart-m-00000.parquet\n")
	s.want(`mrfs run -q a.tsv`+job+`; mrfs cat out`, `{"id":null,"note":"C:\\new"}`+"\n"+`{"id":"","note":""}`+"\n")
	s.want(`mrfs exec a.csv`+job+`--out-schema When:date,id:int,note:string --route 'n={col:id}/{file}' -- sh -c 'cp "$MRFS"/in/main/* "$MRFS"/out/main/x'
		mrfs cat out/n=3/x.parquet`, `{"When":"2024-05-03","id":3,"note":null}`+"\n")
	s.wantError(`mrfs run -q a.csv`+job+`--out-schema id:int,note:int,when:date`, 1, `part-m-00000: record 2: column "note": "two\nlines" does not fit`)
	s.wantError(`mrfs run -q a.csv`+job+`--out-schema id:int`, 1, `column "note" is not in out-schema`)
	s.wantError(`mrfs run -q a.tsv --map 'cat; echo short'`+job, 1, `"short" has 1 fields, and the header has 2`)

	// Readers refuse a directory in which any file has other columns, or none.
	s.sh(`mrfs run -q a.csv --split-size 20 --map 'awk -F";" "NR == 1 { h = \$1 } \$1 == 3 { print h; print \$1 }"'` + job)
	if got := s.python(`print(duckdb.sql("FROM 'out/*.parquet'").fetchall(), pq.read_table("out").to_pydict())`); got != "[('3',)] {'id': ['3']}\n" {
		t.Errorf("where some mappers wrote nothing, the readers find %s", got)
	}
}

func TestEveryTypeSurvivesATable(t *testing.T) {
	t.Parallel()
	s := withTyped(newSandbox(t), "*")
	const job = ` --table --if-exists replace -o out --out-format parquet --out-schema input`
	s.want(`for as in csv tsv; do
			mrfs run -q types.parquet --as $as --map cat --sort 1 --reduce cat`+job+`; mrfs cat out | sort | cmp - <(sort types.jsonl)
			mrfs run -q events-zstd.parquet --split-size 1000 --as $as --columns s`+job+`
			mrfs cat out | cmp - <(mrfs cat events-zstd.parquet --columns s)
		done
		mrfs run -q events-xz.avro --table --key-by ok --reduce ':sum x' | cut -d, -f1`, "ok\n\nfalse\ntrue\n")
	s.wantError(`mrfs run types.parquet --table --as jsonl`, 2, "as=csv")
}

func TestTypedFilesOnS3(t *testing.T) {
	t.Parallel()
	s := onS3(withTyped(newSandbox(t), "events*"))
	s.bucket.Put("events.avro", string(rowtest.Read(t, "events-deflate.avro")))
	s.want(`mrfs run -q $S/events.avro --split-size 2000 -o $S/copy --out-format parquet --out-schema input
		mrfs cat $S/copy --split-size 1000 | cmp - events.jsonl
		seq 5000 | awk '{ printf "{\"id\":%d,\"text\":\"%01000d\"}\n", $1, $1 }' > wide.jsonl
		mrfs run -q wide.jsonl --maps 1 -o $S/wide --out-format parquet --compress none --out-schema id:int,text:string`, "")
	s.wantTidy()

	s.proxy.Follow(s3test.Pass)
	s.want(`mrfs cat $S/wide --columns id --as csv | cmp - <(seq 5000)`, "")
	fetched := 0
	for _, request := range s.proxy.Requests() {
		if _, span, isRead := strings.Cut(request, ".parquet?"); isRead && strings.HasPrefix(request, "GET") {
			var from, to int
			_, err := fmt.Sscanf(span[strings.LastIndexByte(span, ' ')+1:], "bytes=%d-%d", &from, &to)
			must(t, err)
			fetched += to + 1 - from
		}
	}
	if fetched == 0 || fetched > 500_000 {
		t.Errorf("a column of 20 kB, in a file of 5 MB, took %d bytes: %q", fetched, s.proxy.Requests())
	}
}
