package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"mrfs/internal/testing/hadooptest"
	"mrfs/internal/testing/testenv"
)

const (
	lib          = " org.apache.hadoop.mapred.lib."
	codecs       = "org.apache.hadoop.io.compress."
	sequenceOut  = " -outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat"
	byKeyFields  = " -D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"
	compressWith = "-D mapreduce.output.fileoutputformat.compress=true -D mapreduce.output.fileoutputformat.compress.codec=" + codecs
)

// Each job's arguments, as the shell reads them. They run in the order of their
// names, and some read what Hadoop wrote for an earlier one.
var streamingJobs = map[string]string{
	"word count":              `-input in/text -mapper ./words -reducer ./sum`,
	"several reducers":        `-D mapreduce.job.maps=5 -input in/text -input in/odd -mapper ./words -reducer ./sum -numReduceTasks 5`,
	"combiner":                `-D mapred.reduce.tasks=3 -input 'in/{text,odd}' -mapper ./words -combiner ./sum -reducer ./sum`,
	"combiner and no reducer": `-D mapred.map.tasks=1 -D mapred.textoutputformat.separator== -input in/text -mapper ./words -combiner ./sum`,
	"map only":                `-D mapreduce.job.maps=3 -input in/odd,in/text,in/empty -mapper 'tr a-z A-Z' -reducer NONE`,
	"map only, separators": `-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=2 \
		-D mapreduce.output.textoutputformat.separator=' => ' -input in/addresses -input in/odd -mapper cat -numReduceTasks 0`,
	"line ends from a command": `-input in/odd -mapper 'tr b "\r"' -reducer 'sh -c "sort | tr c \\\\r"'`,
	"no mapper":                `-input in/text -numReduceTasks 3`,
	"no mapper, no reducer":    `-input in/odd -reducer NONE`,
	"no mapper, a reducer": `-D mapred.mapoutput.key.class=org.apache.hadoop.io.LongWritable \
		-input in/odd -mapper` + lib + `IdentityMapper -reducer 'cut -c1-9'`,
	"empty partitions": `-input in/odd -mapper 'sed s/.*/same/' -reducer 'wc -l' -numReduceTasks 4`,
	"lazy output":      `-input in/odd -mapper 'sed s/.*/same/' -reducer 'uniq -c' -numReduceTasks 4 -lazyOutput`,
	"empty input":      `-input in/empty -mapper 'wc -l' -reducer cat`,
	"null output":      `-input in/odd -mapper cat -outputformat` + lib + `NullOutputFormat`,
	"key fields, any order": `-D stream.num.map.output.key.fields=2 -D stream.reduce.input.field.separator=: \
		-D stream.reduce.output.field.separator=: -input in/scores -mapper cat -reducer cat -numReduceTasks 3`,
	"key field partitioner": `-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=4 -D map.output.key.field.separator=. \
		-D mapred.text.key.partitioner.options=-k1,2 -input in/addresses -mapper cat -reducer cat -numReduceTasks 7 -partitioner` + lib + `KeyFieldBasedPartitioner`,
	"key field partitioner, oldest name": `-D stream.num.map.output.key.fields=3 -D num.key.fields.for.partition=1 \
		-input in/scores -mapper cat -numReduceTasks 3 -partitioner` + lib + `KeyFieldBasedPartitioner`,
	"secondary sort": byKeyFields + ` -D stream.num.map.output.key.fields=3 -D mapreduce.partition.keypartitioner.options=-k1,1 \
		-D mapreduce.partition.keycomparator.options='-k1,1 -k2,2nr -k3' -input in/scores -mapper cat \
		-reducer "awk '++n[\$1] <= 3'" -numReduceTasks 3 -partitioner` + lib + `KeyFieldBasedPartitioner`,
	"numeric sort":  byKeyFields + ` -D mapred.text.key.comparator.options=-nr -input in/scores -mapper 'cut -f2'`,
	"aggregate":     `-input in/scores -mapper ./aggregates -reducer aggregate -numReduceTasks 2`,
	"compressed in": `-D mapreduce.job.maps=6 -input 'packed/*' -mapper 'wc -lc' -reducer NONE`,
	"gzip out":      compressWith + `GzipCodec -input packed -mapper ./words -reducer ./sum -numReduceTasks 2`,
	"bzip2 out":     compressWith + `BZip2Codec -input in/odd -input in/empty -mapper cat -reducer NONE`,
	"snappy out":    compressWith + `SnappyCodec -input in/odd -mapper ./words -reducer ./sum`,
	"deflate out":   `-D mapred.output.compress=true -input in/odd -mapper ./words -reducer ./sum`,
	"key-value in, any order": `-D key.value.separator.in.input.line=. -D mapreduce.job.output.key.class=org.apache.hadoop.io.Text \
		-input in/addresses -inputformat KeyValueTextInputFormat -numReduceTasks 2`,
	"key-value in, separators": `-D stream.map.input.field.separator=:: -input in/odd -inputformat KeyValueTextInputFormat -mapper cat -reducer NONE`,
	"key-value in, no key":     `-D stream.map.input.ignoreKey=true -input in/odd -inputformat KeyValueTextInputFormat -mapper cat -reducer NONE`,
	"N lines":                  `-D mapreduce.input.lineinputformat.linespermap=4 -input in/odd -mapper cat -reducer NONE -inputformat` + lib + `NLineInputFormat`,
	"combined files":           `-input 'in/*' -mapper 'wc -lc' -reducer NONE -inputformat` + lib + `CombineTextInputFormat`,
	"record delimiter":         `-D textinputformat.record.delimiter=b -input in/odd -mapper cat -reducer NONE`,
	"minimum split":            `-D mapreduce.job.maps=100 -D mapred.min.split.size=15000 -input in/text -mapper 'wc -l' -reducer NONE`,
	"recursion":                `-D mapreduce.input.fileinputformat.input.dir.recursive=true -input tree -mapper cat`,
	"sequence 1, out":          `-D stream.num.reduce.output.key.fields=2 -input in/scores -mapper cat -reducer sort -numReduceTasks 2` + sequenceOut,
	"sequence 2, blocks":       compressWith + `GzipCodec -D mapred.output.compression.type=BLOCK -input in/odd -mapper cat -reducer NONE` + sequenceOut,
	"sequence 3, offsets":      `-input in/odd -reducer NONE` + sequenceOut,
	"sequence 4, in":           `-input 'hadoop/sequence [123]*' -inputformat SequenceFileInputFormat -mapper cat -reducer 'wc -lc' -numReduceTasks 2`,
	"sequence 5, as text":      `-input 'hadoop/sequence 3*' -inputformat SequenceFileAsTextInputFormat -mapper 'cut -f1'`,
	"sequence 6, sorted":       `-D mapred.output.key.class=org.apache.hadoop.io.LongWritable -input 'hadoop/sequence 3*' -inputformat SequenceFileInputFormat -numReduceTasks 2`,
	"shipped files":            `-files lib/tag,lib/table#renamed -input in/odd -mapper 'tag "two words"' -reducer NONE`,
	"variables":                `-D my.own-property=7 -input in/text -cmdenv GREETING=hello -mapper ./variables -reducer ./variables -numReduceTasks 2`,
	"failure forgiven":         `-D stream.non.zero.exit.is.failure=false -input in/odd -mapper 'sh -c "cat; exit 3"' -reducer NONE`,
}

// Hadoop takes a second for each job, so only these always run.
var mainStreamingJobs = []string{
	"aggregate", "combiner", "compressed in", "empty partitions", "gzip out", "key field partitioner", "key fields, any order",
	"line ends from a command", "map only", "no mapper", "secondary sort", "sequence 1, out", "sequence 4, in", "several reducers",
	"shipped files", "variables",
}

func writeStreamingFiles(s *sandbox) {
	random := rand.New(rand.NewPCG(1, 2))
	var scores, addresses strings.Builder
	for i := range 600 {
		fmt.Fprintf(&scores, "%s\t%d\tid%d\n", []string{"ash", "élan", "oak", "yew", "日本"}[random.IntN(5)], random.IntN(120)-20, i)
		fmt.Fprintf(&addresses, "%d.%d.%d.%d\n", random.IntN(12), random.IntN(3), random.IntN(256), i)
	}
	for name, text := range map[string]string{
		"in/text": words(2001), "in/scores": scores.String(), "in/addresses": addresses.String(), "in/empty": "",
		"in/odd":   "\xef\xbb\xbfa b\tc d\r\n\n\tno key\nno value\t\nmac\rlatin \xe9\tb\tc\n  a.b.c  \nnaïve 😀\n\n\nlast",
		"tree/top": "1\n", "tree/a/b/deep": "22\n", "tree/_hidden/file": "3\n",
		"lib/table": "shipped\n",
		"lib/tag":   "#!/bin/sh\nsed \"s/^/$(cat renamed) $1 /\"\n",
		"words":     "#!/bin/sh\nexec awk '{ for (i = 1; i <= NF; i++) print $i \"\\t1\" }'\n",
		"sum": `#!/bin/sh
			exec awk -F'\t' 'NR > 1 && $1 "" != k { print k "\t" n; n = 0 } { k = $1 ""; n += $2 } END { if (NR) print k "\t" n }'`,
		"aggregates": `#!/bin/sh
			exec awk '{ n = split("LongValueSum LongValueMax LongValueMin DoubleValueSum StringValueMax StringValueMin UniqValueCount ValueHistogram", f)
				for (i = 1; i <= n; i++) print f[i] ":" $1 i "\t" $2 }'`,
		"variables": `#!/bin/sh
			sort; echo "$GREETING $my_own_property $mapreduce_task_partition $mapred_task_is_map $mapreduce_job_maps $mapreduce_job_reduces" \
				"${mapreduce_map_input_file-} ${map_input_file-} ${mapreduce_map_input_start-} ${map_input_length-}"`,
	} {
		s.write(name, text)
	}
	s.sh(`chmod +x words sum aggregates variables; mkdir packed
		gzip < in/text > packed/a.gz; seq 60000 | bzip2 -1 > packed/b.bz2`)
}

// partFiles returns the records of each file of a result, by its name.
func partFiles(s *sandbox, dir string, anyOrder bool) map[string]string {
	entries, err := os.ReadDir(s.path(dir))
	must(s.t, err)
	files := map[string]string{}
	for _, entry := range entries {
		name, file := entry.Name(), dir+"/"+entry.Name()
		if strings.HasPrefix(name, ".") {
			continue
		}
		data, err := os.ReadFile(s.path(file))
		must(s.t, err)
		text := string(data)
		switch {
		case strings.HasPrefix(text, "SEQ"):
			keyClassEnd := 5 + int(text[4])
			text = text[:keyClassEnd+1+int(text[keyClassEnd])+1] + s.sh(`mrfs-release cat --binary "$1"`, file)
		case strings.Contains(name, "."):
			text = s.sh(`mrfs-release cat --newline lf "$1"`, file)
		case anyOrder:
			text = withValuesSorted(text)
		}
		files[name] = text
	}
	return files
}

// withValuesSorted sorts each run of lines that are alike up to their last TAB.
func withValuesSorted(text string) string {
	lines := slices.Collect(strings.Lines(text))
	key := func(i int) string { return lines[i][:strings.LastIndexByte(lines[i], '\t')] }
	for start, end := 0, 0; start < len(lines); start = end {
		for end < len(lines) && key(end) == key(start) {
			end++
		}
		slices.Sort(lines[start:end])
	}
	return strings.Join(lines, "")
}

func TestStreamingGivesHadoopsFiles(t *testing.T) { compareWithHadoop(t, mainStreamingJobs) }

func TestSlowStreamingGivesHadoopsFiles(t *testing.T) {
	hadooptest.Slow(t)
	compareWithHadoop(t, slices.Sorted(maps.Keys(streamingJobs)))
}

func compareWithHadoop(t *testing.T, names []string) {
	hadooptest.Need(t)
	t.Parallel()
	s := newSandbox(t)
	writeStreamingFiles(s)
	var jobs strings.Builder
	for _, name := range names {
		fmt.Fprintf(&jobs, "printf '%%s\\0' %s -output 'hadoop/%s' ''\n", streamingJobs[name], name)
	}
	s.write("jobs", jobs.String())
	if failed := s.sh(`bash jobs | java "@$HADOOP_HOME/etc/jvm.options" -cp "$(hadoop classpath)" "$1" 2> log || { tail log >&2; false; }`,
		testenv.RepoPath("e2e", "testdata", "StreamingJobs.java")); failed != "" {
		t.Error(failed, s.sh(`grep Exception log`))
	}
	for _, name := range names {
		if r := s.try(`mrfs streaming -fs file:/// `+streamingJobs[name]+` -output "mrfs/$1"`, name); r.status != 0 {
			t.Errorf("%s: %s", name, r.stderr)
			continue
		}
		anyOrder := strings.HasSuffix(name, "any order")
		got, want := partFiles(s, "mrfs/"+name, anyOrder), partFiles(s, "hadoop/"+name, anyOrder)
		if !maps.Equal(got, want) {
			t.Errorf("%s:\n  mrfs wrote %.300q\nHadoop wrote %.300q", name, got, want)
		}
	}
}
