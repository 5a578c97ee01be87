package inspect

import (
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"mrfs/internal/testing/testenv"
)

// A driver runs a browser without a terminal. Its work is done when the test says so.
type driver struct {
	*browser
	pending []tea.Cmd
}

func drive(t failer, width, height int, args ...string) *driver {
	d := &driver{browser: newBrowser(planOf(t, args...), Options{local, 3}, nil)}
	d.ticking = true // so that no timer is ever started
	d.pending = []tea.Cmd{d.Init()}
	d.send(tea.WindowSizeMsg{Width: width, Height: height})
	return d
}

func (d *driver) send(msg tea.Msg) {
	_, cmd := d.Update(msg)
	d.pending = append(d.pending, cmd)
}

var namedKeys = map[rune]rune{
	'←': tea.KeyLeft, '→': tea.KeyRight, '↑': tea.KeyUp, '↓': tea.KeyDown, '⇱': tea.KeyHome, '⇲': tea.KeyEnd,
	'⇟': tea.KeyPgDown, '\t': tea.KeyTab, '\n': tea.KeyEnter, '\b': tea.KeyBackspace, '\x1b': tea.KeyEscape,
}

func (d *driver) typeKeys(keys string) {
	for _, key := range keys {
		if code, named := namedKeys[key]; named {
			d.send(tea.KeyPressMsg{Code: code})
		} else {
			d.send(tea.KeyPressMsg{Code: key, Text: string(key)})
		}
	}
}

func (d *driver) finishWork() {
	for ; len(d.pending) > 0; d.pending = d.pending[1:] {
		if cmd := d.pending[0]; cmd != nil {
			d.send(cmd())
		}
	}
}

func (d *driver) screen() string { return ansi.Strip(d.View().Content) }

func TestKeys(t *testing.T) {
	t.Chdir(testenv.RepoPath("testdata"))
	d := drive(t, 120, 40, "logs/2024/05/01/*", "-i", "counted=logs/2024/05/02/00", "--set", "main.split-size=8K", "--set", "counted.lines=100")
	for _, step := range []struct{ keys, want string }{
		{"", "Cut 1 of 2 in logs/2024/05/01/22/app.log nominal offset 8192 → record boundary 8204 (+12)"},
		{"→", "nominal offset 16384 → record boundary 16387 (+3)"},
		{"→", "Start of logs/2024/05/01/23/app.log"},
		{"←↓", "Cut 1 of 2 in logs/2024/05/01/23/app.log"},
		{"⇱", "Cut 1 of 2 in logs/2024/05/01/22/app.log"},
		// The second key comes while the first one's plan is still being made.
		{"--", "with --split-size 2K"},
		{"", "Cut 4 of 11 in logs/2024/05/01/22/app.log nominal offset 8192"},
		{"+++", "4 splits with --split-size 16K"},
		{"s9\b3\n", "split-00003 starts here"},
		{"s4\n", "there is no split 4: the plan has 4"},
		{"↑o16,385\n", "Byte 16385 is in the line that starts at 16327, which split-00000 reads, though the byte is in the nominal range of split-00001."},
		{"o1G\n", "there is no offset 1073741824"},
		{"o5\x1b?", "double or halve"},
		{"?\t", "Each split takes 100 lines"},
		{"-", "with --lines 50"},
	} {
		d.typeKeys(step.keys)
		d.finishWork()
		wantPhrases(t, d.screen(), step.want)
	}
}

func TestAnyKeysInAnyWindow(t *testing.T) {
	data := testenv.RepoPath("testdata", "conformance", "data")
	others := [][]string{
		{data + "/codec/mixed"}, {data + "/combine/gaps", "--combine"}, {data + "/nline/several", "--lines=2"},
		{data + "/codec/gzip-bom-crlf.gz", "--lines=3"}, {data + "/whole/several", "--format=whole"},
		{data + "/sequence/types/text.seq"}, {testenv.RepoPath("testdata", "rcfile", "plain.rc")},
		{"雪\x1b"}, {"雪\x1b", "--lines=2"},
	}
	inTempDir(t, map[string]string{"雪\x1b": "\xff\xfe" + strings.Repeat("\xea\x96\n\x00", 20)})
	keys := []string{"←", "→", "→", "↑", "↓", "⇱", "⇲", "⇟", "\t", "+", "-", "-", "[", "]", "?", "s1\n", "o7\n", "o30\n", "o3000\n", "o雪",
		"/a\n", "/$\n", "n", ":2\n", ":9\n", "<", ">", ">", "\x1b"}
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SampledFrom(others).Draw(t, "job")
		if rapid.Bool().Draw(t, "random data") {
			_, args = randomJob(t)
		}
		width, height := rapid.IntRange(1, 150).Draw(t, "width"), rapid.IntRange(1, 50).Draw(t, "height")
		d := drive(t, width, height, args...)
		for _, key := range rapid.SliceOfN(rapid.SampledFrom(keys), 1, 10).Draw(t, "keys") {
			if d.typeKeys(key); rapid.IntRange(0, 3).Draw(t, "pause") > 0 {
				d.finishWork()
			}
			lines := strings.Split(d.screen(), "\n")
			for _, line := range lines {
				if len(lines) != height || columns(line) > width || strings.ContainsFunc(line, unicode.IsControl) {
					t.Fatalf("%q does not fit this screen:\n%s", line, d.screen())
				}
			}
		}
		if d.finishWork(); d.scene == nil || d.scene.spot != d.at || d.scene.err != nil {
			t.Fatalf("the scene is not that of the spot on view:\n%s", d.screen())
		}
	})
}
