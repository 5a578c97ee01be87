package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A script is a user's command, and what must be inserted so that no failure in it
// goes unseen. Text is only inserted, so quoting, here-documents and line numbers
// stay as typed.
type script struct {
	source string
	bash   bool

	// Where $? and $PIPESTATUS are last read.
	statusRead, stagesRead uint
	hasFunctions           bool
	// Whether it calls wait, calls kill or the like, and reads $!.
	waits, kills, namesJobs bool
	// substitutesOutput is set by a >(command), which the shell does not wait for.
	substitutesOutput bool
	// testsGrep is set if a grep may give statusNoMatch.
	testsGrep bool
	// isOneGrep is set if the script is a grep alone, and isPlain if it runs with no shell.
	isOneGrep, isPlain bool

	// checked holds the text of each command that can report, by its number.
	checked    []string
	insertions []insertion
}

type insertion struct {
	offset uint
	// rank orders the insertions at one offset.
	rank int
	text string
}

// strict returns the text to run in place of source, and what it learned of source.
func strict(source string, bash bool) (string, *script) {
	s := &script{source: source, bash: bash, checked: []string{source}}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return source, s // the shell explains it best
	}
	s.isOneGrep = len(file.Stmts) == 1 && isGrep(file.Stmts[0])
	s.survey(file)
	s.visitList(file.Stmts, place{})
	return s.pipelineFunctions() + s.checkFunction() + s.edited() + epilogue, s
}

func (s *script) survey(file *syntax.File) {
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Stmt:
			name := commandName(node)
			s.waits = s.waits || name == "wait"
			s.kills = s.kills || name == "kill" || name == "pkill" || name == "killall"
		case *syntax.FuncDecl:
			s.hasFunctions = true
		case *syntax.ProcSubst:
			s.substitutesOutput = s.substitutesOutput || node.Op == syntax.CmdOut
		case *syntax.ParamExp:
			switch {
			case node.Param == nil:
			case node.Param.Value == "?":
				s.statusRead = max(s.statusRead, node.Pos().Offset())
			case node.Param.Value == "PIPESTATUS":
				s.stagesRead = max(s.stagesRead, node.Pos().Offset())
			case node.Param.Value == "!":
				s.namesJobs = true
			}
		}
	}
}

// wrappers run their arguments as a command and exit as it did.
var wrappers = []string{"command", "env", "exec", "nice", "nohup", "stdbuf", "timeout"}

// commandName returns the program that a simple command runs, or "".
func commandName(stmt *syntax.Stmt) string {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok {
		return ""
	}
	for i, word := range call.Args {
		var typed strings.Builder
		_ = syntax.NewPrinter().Print(&typed, word) // a Builder cannot fail
		arg := strings.Trim(typed.String(), `\"'`)
		switch name := path.Base(arg); {
		case i == 1 && call.Args[0].Lit() == "command" && strings.EqualFold(arg, "-v"):
			return "type" // which this form is the same as
		case slices.Contains(wrappers, name):
		case i > 0 && (strings.Contains(arg, "=") || strings.IndexAny(arg, "-0123456789") == 0): // a wrapper's own argument
		default:
			return name
		}
	}
	return ""
}

// holds reports whether a node of type T lies anywhere in root.
func holds[T syntax.Node](root syntax.Node) bool {
	for node := range syntax.Preorder(root) {
		if _, ok := node.(T); ok {
			return true
		}
	}
	return false
}

// extent is the range of some stages, less any leading !, terminator or here-document's body.
func extent(stages ...*syntax.Stmt) (start, end uint) {
	start = ^uint(0)
	for _, stage := range stages {
		if stage.Cmd != nil {
			start, end = min(start, stage.Cmd.Pos().Offset()), max(end, stage.Cmd.End().Offset())
		}
		for _, redirect := range stage.Redirs {
			start, end = min(start, redirect.Pos().Offset()), max(end, redirect.Word.End().Offset())
		}
	}
	return start, end
}

// surround puts text around a range. A later call for the same range goes inside.
func (s *script) surround(start, end uint, before, after string) {
	rank := len(s.insertions) + 1
	s.insertions = append(s.insertions, insertion{start, rank, before}, insertion{end, -rank, after})
}

func (s *script) edited() string {
	slices.SortFunc(s.insertions, func(a, b insertion) int { return cmp.Or(cmp.Compare(a.offset, b.offset), a.rank-b.rank) })
	var text strings.Builder
	var done uint
	for _, in := range s.insertions {
		text.WriteString(s.source[done:in.offset])
		text.WriteString(in.text)
		done = in.offset
	}
	return text.String() + s.source[done:]
}
