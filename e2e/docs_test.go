package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mrfs/internal/testing/hadooptest"
	"mrfs/internal/testing/s3test"
	"mrfs/internal/testing/testenv"
)

// docsDir is how the docs show the directory that their commands run in.
const docsDir = "/src/mrfs"

var (
	consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```$")
	hereDocument = regexp.MustCompile(`<<'(\w+)'\n$`)
)

// A step is a command of a console block, with the output shown for it.
type step struct{ command, output string }

// A command starts with "$ ", and goes on after a \ or to its here-document's end.
func consoleSteps(page string) []step {
	var steps []step
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		endOfDocument := ""
		for line := range strings.Lines(block[1]) {
			command, isCommand := strings.CutPrefix(line, "$ ")
			switch last := len(steps) - 1; {
			case endOfDocument != "":
				if steps[last].command += line; line == endOfDocument {
					endOfDocument = ""
				}
			case isCommand:
				steps = append(steps, step{command: command})
				if m := hereDocument.FindStringSubmatch(line); m != nil {
					endOfDocument = m[1] + "\n"
				}
			case strings.HasSuffix(steps[last].command, "\\\n"):
				steps[last].command += line
			default:
				steps[last].output += line
			}
		}
	}
	return steps
}

// sandboxForPage has the clusters that a page is about, and for any other page no Hadoop.
func sandboxForPage(t *testing.T, page string) *sandbox {
	s := newMountSandbox(t)
	switch page {
	case "clusters.md":
		needSlurm(t)
		needYARN(t)
	case "hdfs.md":
		hadooptest.Need(t)
	case "s3.md":
		s.env = append(s.env, s3test.Env(s3test.Endpoint(t))...)
	default:
		s.env = append(s.env, "HADOOP_CONF_DIR="+s.tmpDir())
	}
	return s
}

// Each page's commands run in order, in a directory with a copy of testdata/ and
// scripts/. In their output, ... stands for any text. A command may fail only if
// the page shows its error.
func TestCommandsInTheDocs(t *testing.T) {
	pages, err := filepath.Glob(testenv.RepoPath("docs", "*.md"))
	must(t, err)
	for _, page := range append(pages, testenv.RepoPath("README.md")) {
		text, err := os.ReadFile(page)
		must(t, err)
		steps := consoleSteps(string(text))
		if len(steps) == 0 {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel() // with each other, but not with the test that kills a Slurm node
			s := sandboxForPage(t, filepath.Base(page)).withRelease()
			s.sh(`cp -r "$1"/{testdata,scripts} .`, testenv.RepoPath())
			for _, step := range steps {
				r := s.try("exec 2>&1; set +o pipefail\n" + step.command)
				got := strings.ReplaceAll(r.stdout, s.dir, docsDir)
				shown := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(step.output), `\.\.\.`, ".*") + "$")
				if !shown.MatchString(got) || r.status != 0 && !strings.Contains(step.output, "mrfs: ") {
					t.Fatalf("$ %sexit status %d, and printed:\n%s\nbut the page shows:\n%s", step.command, r.status, got, step.output)
				}
			}
		})
	}
}

func TestDemo(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	out := newMountSandbox(t).sh(`"$1"; ls "$TMPDIR"`, testenv.RepoPath("scripts", "demo.sh"))
	if !regexp.MustCompile(`(?s)_SUCCESS.*\nThe same as awk on the source files.\n.*\nWARN\t\d+\n$`).MatchString(out) {
		t.Errorf("the demo printed:\n%s", out)
	}
}
