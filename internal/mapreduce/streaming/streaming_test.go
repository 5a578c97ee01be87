package streaming

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mrfs/internal/cli/job"
	"mrfs/internal/mapreduce/runner"
	"mrfs/store"
)

type site string

func (s site) DefaultFS() (string, error) { return string(s), nil }
func (s site) Home() (string, error)      { return string(s) + "/user/me", nil }

// emptyHDFS is the local store, and a cluster that holds nothing.
type emptyHDFS struct{ store.Local }

func (s emptyHDFS) Resolve(loc string) (string, error) {
	if strings.HasPrefix(loc, "hdfs://") {
		return loc, nil
	}
	return s.Local.Resolve(loc)
}

func (s emptyHDFS) Stat(loc string) (store.Info, error) {
	if !store.IsLocal(loc) {
		return store.Info{}, fs.ErrNotExist
	}
	return s.Local.Stat(loc)
}

func ownFlags(name string) (known, hasValue bool) {
	return name == "engine" || name == "j" || name == "q", name != "q"
}

// A translation is all that a command line comes to.
type translation struct {
	Job            job.Job
	Program        runner.Program
	Rest, Warnings []string
}

// translate takes a command line whose words have no spaces; a ~ stands for one.
func translate(on site, line string) (tr translation, err error) {
	args := strings.Fields(line)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "~", " ")
	}
	call, err := Parse(args, ownFlags)
	if err != nil {
		return tr, job.UsageError{Err: err}
	}
	tr.Program, err = call.Apply(&tr.Job, emptyHDFS{}, on)
	tr.Rest, tr.Warnings = call.Rest, call.Warnings
	return tr, err
}

func mustTranslate(t *testing.T, flags string) translation {
	t.Helper()
	tr, err := translate("file:///", "-input in -output out "+flags)
	if err != nil {
		t.Fatalf("%s: %v", flags, err)
	}
	return tr
}

// inDirWith moves the test to a directory with these files.
func inDirWith(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSpellingsOfOneJob(t *testing.T) {
	const conf = "<configuration>\r\n<property><name> mapred.reduce.tasks </name><value>3</value></property></configuration>"
	inDirWith(t, map[string]string{"a": "", "b": "", "three.xml": conf, "bom.xml": "\ufeff" + conf})
	for _, spellings := range [][]string{
		{
			"-numReduceTasks 3", "--numReduceTasks=3", "-D mapreduce.job.reduces=3", "-Dmapred.reduce.tasks=3", "-jobconf mapred.reduce.tasks=3",
			"-conf three.xml", "-conf bom.xml", "-numReduceTasks 3 -D mapred.reduce.tasks=9", "-D mapred.reduce.tasks=9 -D mapreduce.job.reduces=3",
			"-jobconf mapred.reduce.tasks=3 -jobconf mapred.job.name=streamjob",
		},
		{"-numReduceTasks 5", "-D mapred.reduce.tasks=5 -conf three.xml"},
		{"-reducer NONE", "-numReduceTasks 0", "-numReduceTasks 0 -reducer cat -combiner cat"},
		{"", "-verbose -io text", "-mapper org.apache.hadoop.mapred.lib.IdentityMapper -reducer IdentityReducer"},
		{"-file a -file b", "-file a b", "-files a,b", "-files a#a,./b -file a"},
		{"-input x -input y{1,2}", "-input x y{1,2}", "-input x,y{1,2}"},
		{"--engine slurm -q", "-engine slurm -q"},
	} {
		want := mustTranslate(t, spellings[0])
		for _, flags := range spellings[1:] {
			if diff := cmp.Diff(want, mustTranslate(t, flags)); diff != "" {
				t.Errorf("%q is not %q:\n%s", flags, spellings[0], diff)
			}
		}
	}
	if got := mustTranslate(t, "-j4 -numReduceTasks 3 -q --engine=yarn -j 2"); got.Program.Shuffle.Reducers != 3 ||
		strings.Join(got.Rest, " ") != "-j4 -q --engine=yarn -j 2" {
		t.Errorf("got %d reducers, and left %q", got.Program.Shuffle.Reducers, got.Rest)
	}
}

func TestWrongCalls(t *testing.T) {
	inDirWith(t, map[string]string{"a/same": "", "b/same": "", "notes.xml": "<notes/>"})
	for flags, want := range map[string]string{
		"-mapper grep x":                       `"x" belongs to no flag`,
		"-maper cat":                           "unknown flag -maper",
		"-":                                    "unknown flag -",
		"-mapper":                              "-mapper: it needs a value",
		"-mapper -reducer cat":                 "-mapper: it needs a value",
		"-mapper=":                             "-mapper: it needs a value",
		"-mapper ~":                            "names no program",
		"-output again":                        "-output: it is given twice",
		"-lazyOutput=false":                    "takes no value",
		"-D novalue":                           `"novalue" is not NAME=VALUE`,
		"-cmdenv =1":                           "not NAME=VALUE",
		"-numReduceTasks many":                 `-numReduceTasks (mapreduce.job.reduces): "many"`,
		"-D mapred.reduce.tasks=-1":            "at least 0",
		"-numReduceTasks 2000000000":           "reducers",
		"-D mapred.output.compress=yes":        "neither true nor false",
		"-D mapred.min.split.size=big":         "split.minsize",
		"-conf notes.xml":                      "no Hadoop configuration",
		"-io typedbytes":                       "typedbytes is not supported",
		"-D stream.map.output=rawbytes":        "rawbytes is not supported",
		"-archives a.tgz":                      "-files",
		"-inputreader StreamXml":               "record.delimiter",
		"-files a/same,b/same":                 "two files to ship are named same",
		"-files a/same#../up":                  "inside the task's directory",
		"-mapper com.example.Map":              "Java class com.example.Map",
		"-reducer com.example.Sum":             "Java class com.example.Sum",
		"-combiner com.example.Sum":            "Java class com.example.Sum",
		"-partitioner com.example.P":           "Java class com.example.P",
		"-outputformat my.Out":                 "Java class my.Out",
		"-inputformat my.TextInputFormat":      "Java class my.TextInputFormat",
		"-inputformat SequenceFileInputFormat": "add -mapper cat",
		"-D mapred.output.key.comparator.class=my.Order":                           "Java class my.Order",
		"-D mapred.output.value.groupfn.class=my.Group":                            "Java class my.Group",
		"-D mapred.input.pathFilter.class=my.Filter":                               "Java class my.Filter",
		"-D mapred.output.compress=true -D mapred.output.compression.codec=my.Lzo": "Java class my.Lzo",
		"-mapper cat -D stream.num.map.output.key.fields=0":                        "at least 1",
	} {
		_, err := translate("file:///", "-input in -output out "+flags)
		if !errors.As(err, new(job.UsageError)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a wrong call with %q", flags, err, want)
		}
	}
}

func TestOutputMustNotExist(t *testing.T) {
	inDirWith(t, map[string]string{"file": "", "done/_SUCCESS": "", "half/_temporary/x": "", "half/part-00000": "", "failed/_temporary/x": ""})
	for dir, free := range map[string]bool{"file": false, "done": false, "half": false, "failed": true, "new": true} {
		if _, err := translate("file:///", "-input in -output "+dir); (err == nil) != free {
			t.Errorf("%s: got %v", dir, err)
		}
	}
}

func TestWhatIsPassedOverIsToldOf(t *testing.T) {
	for flags, want := range map[string]string{
		"-libjars a.jar":                "-libjars has no effect",
		"-mapper sort~|~uniq":           "| is an argument of sort",
		"-D mapred.max.split.size=1000": "raise mapreduce.job.maps",
		"-inputformat KeyValueTextInputFormat -D key.value.separator.in.input.line=::": "only the first character",
	} {
		if got := mustTranslate(t, flags).Warnings; len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s: warned %q", flags, got)
		}
	}
}

func TestPathsFollowTheDefaultFileSystem(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "alice")
	for flags, want := range map[string]string{
		"-input /logs/*":                        "hdfs://prod/logs/*",
		"-input logs":                           "hdfs://prod/user/me/logs",
		"-input file:/logs":                     "file:///logs",
		"-input hdfs:/logs":                     "hdfs:///logs",
		"-input hdfs://other/logs":              "hdfs://other/logs",
		"-input logs -fs local":                 "logs",
		"-input logs -D fs.default.name=file:/": "logs",
		"-input logs -fs other:9000":            "hdfs://other:9000/user/alice/logs",
		"-input /logs -fs hdfs://other/":        "hdfs://other/logs",
	} {
		tr, err := translate("hdfs://prod", "-output out "+flags)
		if err != nil || tr.Job.Inputs[0].Paths[0].Glob != want {
			t.Errorf("%s: got %+v, %v; want %s", flags, tr.Job.Inputs, err, want)
		}
	}
}

func TestCommandsAreCutAsByHadoop(t *testing.T) {
	inDirWith(t, map[string]string{"lib/cat": ""})
	for flags, want := range map[string]string{
		`-mapper cut~~-f1`:           `'cut' '-f1'`,
		`-mapper awk~'{~print~$1~}'`: `'awk' '{ print $1 }'`,
		`-mapper echo~"it's"~*~$(x)`: `'echo' 'it'\''s' '*' '$(x)'`,
		`-mapper cut~-d'~'~""`:       `'cut' '-d' ' '`,
		`-mapper cat -file lib/cat`:  `'./cat'`,
	} {
		if got := mustTranslate(t, flags).Program.Mappers[job.Main]; got != want {
			t.Errorf("%s: got %s, want %s", flags, got, want)
		}
	}
}

func TestPropertiesReachTheTasks(t *testing.T) {
	env := mustTranslate(t, "-D my.own-key=a=b -D mapred.job.name=x -cmdenv A=1~2").Program.Env
	for _, want := range []string{"my_own_key=a=b", "mapred_job_name=x", "mapreduce_job_name=x", "A=1 2"} {
		if !slices.Contains(env, want) {
			t.Errorf("no %s in %q", want, env)
		}
	}
}
