package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"mrfs/internal/testing/testenv"
)

// A terminal is a window in a tmux server of the test's own.
type terminal struct{ *sandbox }

// newTerminal runs a script, and then shows its exit status and whether it left the terminal's modes as they were.
func newTerminal(s *sandbox, width, height int, script string) terminal {
	testenv.NeedTools(s.t, "tmux")
	term := terminal{s}
	s.write("script", `modes=$(stty -g); `+script+`; echo "status $?"; [ "$(stty -g)" = "$modes" ] && echo restored; read -r`)
	s.t.Cleanup(func() { _ = exec.Command("tmux", "-S", s.path("tmux.socket"), "kill-server").Run() })
	term.tmux("new-session", "-d", "-x", fmt.Sprint(width), "-y", fmt.Sprint(height), "bash script")
	return term
}

func (term terminal) tmux(args ...string) string {
	term.t.Helper()
	return term.sh(`unset NO_COLOR; LC_ALL=C.UTF-8 tmux -u -S "$PWD/tmux.socket" -f /dev/null "$@"`, args...)
}

func (term terminal) press(keys ...string) {
	term.t.Helper()
	term.tmux(append([]string{"send-keys", "--"}, keys...)...)
}

// await returns the screen once it shows every text.
func (term terminal) await(texts ...string) (screen string) {
	term.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		screen = term.tmux("capture-pane", "-p")
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) }) {
			return screen
		}
	}
	term.t.Fatalf("the screen never showed %q:\n%s", texts, screen)
	return ""
}

var colour = regexp.MustCompile(`\x1b\[(\d+;)*3[0-8][;m]`)

func (term terminal) inColour() bool {
	return colour.MatchString(term.tmux("capture-pane", "-p", "-e"))
}

func TestInspectInATerminal(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`seq -f 'line %04g' 1000 > a; seq 1000 | gzip > b.gz`)
	term := newTerminal(s, 80, 24, "mrfs inspect a b.gz --split-size 1024")
	term.await("Cut 1 of 9 in a", "nominal offset 1024 → record boundary 1030 (+6)", "line 0103\\n\n", "│     ▲ cut at 1024", "Unsplittable: b.gz")
	if !term.inColour() {
		t.Error("the browser has no colour")
	}
	term.press("Right")
	term.await("nominal offset 2048 → record boundary 2050 (+2)")
	term.press("Down")
	term.await("Start of b.gz", "gzip can be read only from its")
	term.press("Up", "+")
	term.await("6 splits with --split-size 2K", "Cut 1 of 4 in a")
	term.press("s", "3", "Enter")
	term.await("split-00003 starts here")
	term.press("o", "5001", "Enter")
	term.await("Byte 5001 is in the line that starts at 5000, which split-00002 reads.")
	term.press("?")
	term.await("jump to a byte offset")
	term.press("Space", "Left")
	term.tmux("resize-window", "-x", "36", "-y", "16")
	term.await("nominal offset 4096\n→ record boundary 4100 (+4)", "▲ cut at 4096", "q quit")
	term.press("q")
	term.await("status 0\nrestored")
}

func TestInspectKeepsDataFromTheTerminal(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("雪\x1b[31m", strings.Repeat("雪国\x1b[31m\x1b[2J红\n", 10))
	term := newTerminal(s, 140, 30, "NO_COLOR=yes mrfs inspect 雪* --split-size 110")
	term.await(`Cut 1 of 1 in 雪\x1b[31m`, `│ 雪国\x1b[31m\x1b[2J红\n`, "│ "+strings.Repeat(" ", len(`....\x1b[31m\x1b[2J`))+"▲ cut at 110")
	if term.inColour() {
		t.Error("there is colour under NO_COLOR")
	}
	term.press("C-c")
	term.await("status 0\nrestored")
}

// The record under the last cut starts 100 GiB before it, and no key waits for that search.
func TestInspectStaysResponsiveOnAHugeFile(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`seq 500000 > huge; truncate -s 100G huge`)
	term := newTerminal(s, 100, 30, "mrfs inspect huge --split-size 1M --max-record 200G")
	term.await("100 GiB", "102,400 splits", "split-000001 starts here")
	term.press("End")
	term.await("Cut 102399 of 102399", "Reading…")
	term.press("Home", "Right")
	term.await("split-000002 starts here")
	term.press("q")
	term.await("status 0\nrestored")
}

func TestInspectSearchesInATerminal(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`{ seq -f 'line %04g' 1000; seq -s, 300; } > a`)
	term := newTerminal(s, 80, 24, "mrfs inspect a --split-size 1024")
	term.await("/ search")
	term.press("/", "e 0.77$", "Enter")
	term.await("Match in line 77 of a", "Line 77 goes to split-00000")
	term.press("n", "n")
	term.await("Match in line 277 of a", "Line 277 goes to split-00002")
	term.press(":", "1001", "Enter")
	term.await("│ 1,2,3,", "▲ line 1001")
	term.press(">", "S-Right")
	term.await("…24,25,26,", "◂ line 1001")
	term.press("q")
	term.await("status 0\nrestored")
}

func TestALongSearchShowsProgressAndCanBeStopped(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`truncate -s 1T huge`)
	const inspect = "mrfs inspect huge --record-size 4K"
	term := newTerminal(s, 100, 30, inspect+"; trap : INT; "+inspect+" --find x")
	term.await("/ search")
	for _, stop := range []string{"Escape", "C-c"} {
		term.press("/", "x", "Enter")
		term.await("Searching…", "so far")
		term.press(stop)
		term.await("The search was stopped.")
	}
	term.press("q")
	term.await("Searching ", "/100")
	term.press("C-c")
	term.await("status 130\nrestored")
}

// A terminal library can query the terminal, or run tmux, as soon as it is imported.
func TestOtherCommandsLeaveTheTerminalAlone(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("bin/tmux", "#!/bin/sh\necho ran tmux >> \"$PWD/seen\"\n")
	term := newTerminal(s, 80, 24, `chmod +x bin/tmux; tmux pipe-pane 'cat >> seen'; PATH=$PWD/bin:$PATH mrfs version`)
	term.await("status 0\nrestored")
	if seen := s.sh(`until grep -qs restored seen; do sleep 0.02; done; cat seen`); strings.Contains(seen, "\x1b") || strings.Contains(seen, "ran tmux") {
		t.Errorf("the terminal got %q", seen)
	}
}

func TestInspectAsText(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`seq -f 'line %04g' 1000 > a; mkdir none`)
	s.want(`mrfs inspect a --split-size 4K | grep nominal`, "nominal offset 4096 → record boundary 4100 (+4)\nnominal offset 8192 → record boundary 8200 (+8)\n")
	s.want(`mrfs inspect a --split-size 4K --split 1 --context 5 | grep -c '│ line'`, "20\n")
	s.want(`COLUMNS=60 mrfs inspect a --split-size 4K | LC_ALL=C.UTF-8 wc -L`, "60\n")
	s.want(`mrfs inspect none 2>/dev/null`, "main: 0 files, 0 B, read as text → 0 splits\n")
	s.wantError(`mrfs inspect a --split 1`, 2, "no split 1")
	s.want(`for query in '--line 411' '--find 0411'; do mrfs inspect a --split-size 4K $query | grep -o 'Line 411 goes to split-[0-9]*'; done`,
		strings.Repeat("Line 411 goes to split-00001\n", 2))
	s.wantError(`mrfs inspect a --line 1001`, 1, "a has 1,000 lines")
	s.wantError(`mrfs inspect a --find nowhere`, 1, "no record matches nowhere")
	s.wantError(`mrfs inspect a --line 0`, 2, "from 1")
	s.wantError(`mrfs inspect a --find '('`, 2, "--find")
	s.wantError(`mrfs inspect a --line 1 --split 0`, 2, "exclude each other")
	s.wantError(`mrfs inspect a -i b=a --line 1`, 2, "one input")
	s.wantError(`mrfs inspect a --context -1`, 2, "--context")
	s.wantError(`mrfs inspect a --max-record 5 --split-size 4K`, 1, "max-record")
	newTerminal(s, 80, 40, "mrfs inspect a --split-size 4K --split 2").await("split-00002 has the nominal range 8192 to 10000", "status 0")
}
