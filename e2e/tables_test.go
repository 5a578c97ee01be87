package e2e

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"mrfs/internal/testing/testenv"
)

const trips = "who,city,km\nAda,Oslo,5\n\"Curie,\nMarie\",Paris,12\nwho,city,\nAlan,Oslo,1e1\n"

func tableSandbox(s *sandbox) *sandbox {
	s.withRelease().write("t.csv", trips)
	return s
}

func TestRandomTablesEqualAnIndependentParser(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	testenv.NeedTools(t, "python3")
	rounds := cmp.Or(os.Getenv("MRFS_TABLE_ROUNDS"), "20")
	newSandbox(t).withRelease().want(`python3 "`+testenv.RepoPath("e2e", "testdata", "random_tables.py")+`" 0 `+rounds, rounds+" rounds\n")
}

func TestToolsWorkUnchangedOnATable(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "python3", "mlr")
	s := tableSandbox(newSandbox(t))
	s.write("oslo.py", `import csv, sys
out = csv.writer(sys.stdout, delimiter=";")
out.writerow(["km", "name"])
out.writerows([row["km"], row["who"]] for row in csv.DictReader(sys.stdin) if row["city"] != "Oslo")`)
	const run = `mrfs run -q t.csv --table --split-size 30 2>&1 `
	for args, want := range map[string]string{
		``:                           trips,
		`--map 'python3 oslo.py'`:    "km;name\n12;\"Curie,\nMarie\"\n;who\n",
		`--map 'head -n 1'`:          "who,city,km\n",
		`--map true`:                 "",
		`--sort km:gr --head 2`:      "who,city,km\n\"Curie,\nMarie\",Paris,12\nAda,Oslo,5\n",
		`--key-by 2 --reduce :count`: "city,count\nOslo,2\nParis,1\ncity,1\n",
		`--map 'python3 oslo.py' --key-by name --reduce ':max km'`:                                   "name;max\n\"Curie,\nMarie\";12\nwho;\n",
		`--map "mlr --icsv --otsv filter '\$km > 6 && \$km != \"\"' then cut -f city" --sort city:r`: "city\nParis\nOslo\n",
		`--key-by city --reducers 3 --total-order --reduce 'mlr --csv count-distinct -f city'`:       "city,count\nOslo,2\nParis,1\ncity,1\n",
	} {
		s.want(run+args, want)
	}
	s.want(`mrfs run -q - --table --split-size 30 --sort km:g --total-order --reducers 2 < t.csv | tail -n 2`, "\"Curie,\nMarie\",Paris,12\n")
	s.want(`printf 'a b\nc d\n' | mrfs run -q - --table --header none --map 'echo x,y; tr " " ,' --sort y:r`, "x,y\nc,d\na,b\n")
	s.wantError(run+`--map 'echo $MRFS_TASK' 2>&1 > /dev/null | grep mrfs: >&2`, 1, "headers differ", `"m-00000"`, `"m-00001"`)
	s.wantError(`mrfs run -q t.csv --table --split-size 30 --map 'echo $MRFS_TASK > "$MRFS_OUT/side/f"' -o side=o`, 1, `f-m-00000.csv has "m-00000"`, `"m-00001"`)
	s.wantError(`mrfs run t.csv --table --key-by town`, 1, `no column "town"`, "who,city,km")
	s.wantError(`mrfs run t.csv --table --header drop`, 2, "leave out --header drop")
}

func TestATablesFiles(t *testing.T) {
	t.Parallel()
	s := tableSandbox(newSandbox(t))
	const list = `; find o -type f ! -name '[._]*' | sort; rm -r o`
	for args, want := range map[string]string{
		`--table --map 'head -n 1 | tr , "\t"' --compress gzip; zcat o/*.gz`:     "who\tcity\tkm\no/part-m-00000.tsv.gz\n",
		`--table --map 'tee "$MRFS_OUT/main/"{a.tsv,b}'`:                         "o/a-m-00000.tsv\no/b-m-00000.csv\no/part-m-00000.csv\n",
		`--out-suffix .csv --map 'tee "$MRFS_OUT/main/"{data.csv,b}'`:            "o/b-m-00000.csv\no/data-m-00000.csv\no/part-m-00000.csv\n",
		`--table --route 'c={col:city}/{col:km}/{file}' --head 1`:                "o/c=Oslo/5/part-m-00000.csv\n",
		`--table --route '{col:city}/{file}.csv' --head 1`:                       "o/Oslo/part-m-00000.csv\n",
		`--table --route '{key}' --out-suffix .txt --head 1; cat o/A*`:           "city,km\nOslo,5\no/Ada.txt\n",
		`--table --key-by km --reducers 2 --head 1 --out-header A,B,C; cat o/p*`: "A,B,C\nAda,Oslo,5\nA,B,C\no/part-r-00000.csv\no/part-r-00001.csv\n",
	} {
		s.want(`mrfs run -q t.csv -o o `+args+list, want)
	}
	s.sh(`mrfs run -q t.csv --table -o o; mrfs run -q t.csv --table -o o --if-exists append --head 1`)
	s.wantError(`mrfs run -q t.csv --table -o o --if-exists append --map 'cut -d, -f1 | head -n 1'`, 1, `"who,city,km"`, `"who"`)
}

func TestAResultReadsBackAsWhatItIs(t *testing.T) {
	t.Parallel()
	s := tableSandbox(newSandbox(t))
	s.want(`mrfs run -q t.csv --header drop -o rows; mrfs cat rows --split-size 3 -z | tr -cd '\0' | wc -c`, "4\n")
	s.want(`mrfs run -q t.csv --table --split-size 9 -o table --compress zstd; mrfs cat table 2>&1`, trips)
	s.want(`mrfs run -q t.csv --header drop -o lines --map cat; mrfs cat lines -z | tr -cd '\0' | wc -c`, "5\n")
	s.want(`printf 'k|v\na\\\nb|1\n' > hive; mrfs run -q hive --escape '\' --quote none --table -o lake --route 'v={col:v}/{task}'
		mrfs run -q 'lake/*/*' --table --key-by k --reduce :count 2>&1`, "k|count\na\\\nb|1\n")
	s.want(`printf 'a,b\n"1,2\n3",4\n' > text; mrfs run -q text --table -o open; mrfs cat open -z | tr -cd '\0' | wc -c`, "3\n")
}

func TestATableInAMount(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		tableSandbox(s).write("job", `cd "$MRFS"; for f in in/main/*; do cat $f > shuffle/map/${f##*/}; cat $f > out/main/${f##*/}; done; cat shuffle/reduce/*`)
		s.want(`mrfs exec t.csv --table --split-size 20 --key-by city --reduce ':sum km' -o o --route '{col:city}.csv' -- sh job 2>&1; cat o/Oslo.csv o/city.csv`,
			"city,sum\nOslo,15\nParis,12\ncity,\nwho,city,km\nAda,Oslo,5\nAlan,Oslo,1e1\nwho,city,km\nwho,city,\n")
		s.wantError(`mrfs exec --table -o p -- sh -c 'echo a,b > "$MRFS/out/main/1"; echo b,a > "$MRFS/out/main/2"'`, 1, `1 has "a,b"`, `2 has "b,a"`)
		s.wantError(`mrfs exec --table --sort a -- sh -c 'cd "$MRFS/shuffle"; echo a,b > map/1; echo b,a > map/2; cat reduce/* 2> /dev/null'`, 1, `map/1 has "a,b"`, `map/2 has "b,a"`)
	})
}

func TestRowsWithoutTable(t *testing.T) {
	t.Parallel()
	s := tableSandbox(newSandbox(t))
	s.write("w.csv", "word\nthe\nword\n")
	s.write("u.csv", "n,city,km\n1,Oslo,5\n2,Rome,7\n")
	s.write("t.tsv", "1\tplain\tx\n2\ta, b, c, d\ty\n3\t\"open\tx\n")
	s.write("v.vcf", "##x=\"1\n#CHROM\tPOS\nb\t2\na\t10\n")
	const files = ` 2>&1; grep -r '' o --exclude='.*' | sort; rm -r o`
	for script, want := range map[string]string{
		`mrfs run -q w.csv --header repeat -o o --out-header input` + files:                                                                  "o/part-m-00000:the\no/part-m-00000:word\no/part-m-00000:word\n",
		`mrfs run -q w.csv --header repeat -o o --out-header input --map cat` + files:                                                        "o/part-m-00000:the\no/part-m-00000:word\no/part-m-00000:word\n",
		`mrfs run -q t.tsv --split-size 5 -o o --route '{key}' --route-by 3` + files:                                                         "o/x:1\tplain\tx\no/x:3\t\"open\tx\no/y:2\ta, b, c, d\ty\n",
		`mrfs run -q u.csv --header repeat --split-size 9 --map 'cut -d, -f2,3' -o o --route '{key}' --route-by city` + files:                "o/Oslo:Oslo,5\no/Rome:Rome,7\n",
		`printf 'k=v\na=1\n' > kv; mrfs run -q kv --format kv --separator = --header drop -o o --out-header input; cat o/p*; rm -r o`:        "k\tv\na\t1\n",
		`mrfs run -q v.vcf --header-match '^#' --lines 1 --map cat -o o --route '{key}' --route-by POS --out-header input; cat o/2; rm -r o`: "##x=\"1\n#CHROM\tPOS\nb\t2\n",
		`mrfs run -q v.vcf --header-match '^#' --table --lines 1 --sort CHROM 2>&1`:                                                          "##x=\"1\n#CHROM\tPOS\na\t10\nb\t2\n",
		`mrfs run -q t.csv --header drop --key-by 2 --reduce ':sum 3' 2>&1`:                                                                  "Oslo\t15\nParis\t12\ncity\t\n",
		`printf 'a,b\n1,x\r\n2,y\r\n' > mixed.csv; mrfs run -q mixed.csv --header drop --map 'cut -d, -f2'`:                                  "x\ny\n",
		`printf 'a\001x\n' | mrfs cat - --format kv --separator '\001'`:                                                                      "a\tx\n",
		`: > none.csv; mrfs run -q none.csv --header repeat -o o --out-header input; ls o; rm -r o`:                                          "_SUCCESS\n",
		`printf 'version = "1"\nhead = 1\n' > job.toml; mrfs cat -f job.toml w.csv`:                                                          "word\n",
	} {
		s.want(script, want)
	}
}

// Each doubt gives one warning, which names the option that silences it.
func TestWarningsAboutRows(t *testing.T) {
	t.Parallel()
	s := tableSandbox(newSandbox(t))
	s.sh(`cp t.csv lines; printf 'b,a\n1,2\n' | tee 2.csv > 3.csv; printf 'a,b\n1,2\n' > 1.csv; printf 'Sales\n\na,b\n1,2\n' > title.csv
		printf 'a,b\n"x\\"y",1\n"z\\"z",2\n' > spark.csv; printf 'a, b\n1, "x, y"\n2, "y, z"\n' > spaced.csv; printf 'a\t1e-3\nb\t2e-3\n' > e.tsv
		printf 'a;b\nx;1,5\ny;1,25\nz;NA\n' > comma.csv; printf 'a,b\nx,12ms\ny,1e0\nz,\nw,NA\n' > units.csv`)
	s.want(`mrfs run -q units.csv --table --sort b:n,b:g 2>&1 > /dev/null`, "")
	for _, c := range []struct{ args, names, mended string }{
		{`t.csv --split-size 20`, "--header", `--header none`},
		{`t.csv --split-size 20 --header repeat --map cat`, "--table", `--table`},
		{`[123].csv --header drop`, "--table", `--header repeat --table --map 'echo x'`},
		{`title.csv --table`, "--skip", `--skip 1`},
		{`title.csv --header drop`, "--skip", `--skip 0`},
		{`spark.csv --table --lines 1 --sort b`, "--escape", `--escape '\'`},
		{`spaced.csv --table --lines 1 --key-by b`, "--separator", `--separator ', '`},
		{`lines --table --sort km`, "--format csv", `--format text`},
		{`1.csv --sort 2n`, "--table", `--table`},
		{`e.tsv --lines 1 --sort 2n`, "flag g", `--sort 2g`},
		{`comma.csv --table --lines 1 --sort b:n`, "plain numbers", `--map 'tr , .'`},
		{`comma.csv --table --sort b:gr`, `"1,5" at ",5"`, `--sort b`},
		{`1.csv --table --map 'grep 1'`, "looks like a row", `--table=false --header drop`},
		{`1.csv --table --lines 1 --map 'wc -l'`, "looks like a row", ``},
		{`e.tsv --map 'cut -f1' --map cat`, "--set", ``},
		{`1.csv -o o --if-exists replace --out-header a,b`, "--header", `--header drop`},
	} {
		r := s.try(`mrfs run -q ` + c.args)
		if r.status != 0 || strings.Count(r.stderr, "\n") != 1 || !strings.Contains(r.stderr, "warning: ") || !strings.Contains(r.stderr, c.names) {
			t.Errorf("%s: status %d, %q; want one warning that names %s", c.args, r.status, r.stderr, c.names)
		}
		if c.mended != "" {
			s.want(`mrfs run -q `+c.args+" "+c.mended+` 2>&1 > /dev/null`, "")
		}
	}
}

func TestARowIsOneRecordOfASequenceFile(t *testing.T) {
	t.Parallel()
	newSandbox(t).want(`printf 'k,v\na;b;c,"1\n2"\nd,3\n' > t.csv
		mrfs run -q t.csv --table -o s --out-format sequence; mrfs verify s | awk 'NR == 2 { print $4 }'
		mrfs run -q t.csv --table -o r --out-format sequence --route '{col:k}'; mrfs verify r | awk 'NR == 2 { print $4 }'`, "2\n2\n")
}
