package shell

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The shell's own pipefail cannot forgive a stage, and not every sh has it. So
// each pipeline is followed by a call of __mrfs_judge, which takes
//
//	$1  the status to give if the last stage is forgiven; empty for its own
//	$2  a letter a stage: g for a grep, r for one with redirections, else x
//	$3… the stages' statuses
//
// A grep that finds nothing must stay false where something tests it. It then
// gives SIGPIPE's status, which whatever encloses it forgives in turn.
//
// A redirection that fails gives status 1 too. So a grep that has one runs under
// __mrfs_grep, which turns the grep's own 1 into 201 for the judge to turn back.
const (
	judgeFunction = `__mrfs_judge() { local soft="$1" kinds="$2" hard=0 last=0; shift 2; for last do ` +
		`case $last:$kinds in 0:*|141:*|1:g*) ;; 201:r*) last=1;; *) hard=${last:-1};; esac; kinds=${kinds#?}; done; ` +
		`case $hard:$last in 0:0) return 0;; 0:*) return "${soft:-$last}";; esac; return "$hard"; }; `
	grepFunction = `__mrfs_grep() { "$@" || return $(($? == 1 ? 201 : $?)); }; `
	// A script that `set -e` stops halfway never gets here, and is not forgiven.
	epilogue = "\n\n__mrfs_judge 0 x $?"
)

var (
	greps = []string{"grep", "egrep", "fgrep", "zgrep", "rg"}
	// wrappers run their arguments as a command and exit as it did.
	wrappers = []string{"command", "env", "exec", "nice", "nohup", "stdbuf", "timeout"}
)

// A script is a user's command, and what must be inserted to judge its pipelines.
type script struct {
	source string
	bash   bool

	pipelines [][]*syntax.Stmt
	// tested are the nodes whose status decides what runs next.
	tested []syntax.Node
	// Where $? and $PIPESTATUS are last read.
	statusRead, stagesRead uint
	hasFunctions           bool
	// lingers is set by a >(command), which the shell does not wait for.
	lingers bool

	insertions []insertion
}

type insertion struct {
	offset uint
	text   string
}

// strict returns source with its pipelines failing if any stage does. Text is
// only inserted, so quoting, here-documents and line numbers stay as typed.
func strict(source string, bash bool) (text string, lingers bool) {
	parser := syntax.NewParser()
	file, err := parser.Parse(strings.NewReader(source), "")
	if err != nil {
		return source, false // the shell explains it best
	}
	s := &script{source: source, bash: bash}
	s.survey(file)
	for _, stages := range s.pipelines {
		s.judge(stages)
	}
	return judgeFunction + grepFunction + s.edited() + epilogue, s.lingers
}

func (s *script) survey(file *syntax.File) {
	inPipeline := map[*syntax.Stmt]bool{}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Stmt:
			if node.Negated {
				s.tested = append(s.tested, node)
			}
			if stages := stagesOf(node, inPipeline); len(stages) > 1 || len(stages) == 1 && isGrep(node) {
				s.pipelines = append(s.pipelines, stages)
			}
		case *syntax.BinaryCmd:
			if node.Op == syntax.AndStmt || node.Op == syntax.OrStmt {
				s.tested = append(s.tested, node.X)
			}
		case *syntax.IfClause:
			s.markTested(node.Cond)
		case *syntax.WhileClause:
			s.markTested(node.Cond)
		case *syntax.FuncDecl:
			s.tested, s.hasFunctions = append(s.tested, node), true
		case *syntax.ProcSubst:
			s.lingers = s.lingers || node.Op == syntax.CmdOut
		case *syntax.ParamExp:
			switch {
			case node.Param == nil:
			case node.Param.Value == "?":
				s.statusRead = max(s.statusRead, node.Pos().Offset())
			case node.Param.Value == "PIPESTATUS":
				s.stagesRead = max(s.stagesRead, node.Pos().Offset())
			}
		}
	}
}

func (s *script) markTested(condition []*syntax.Stmt) {
	for _, stmt := range condition {
		s.tested = append(s.tested, stmt)
	}
}

// stagesOf flattens a pipeline. It returns nothing for a part of one already seen.
func stagesOf(stmt *syntax.Stmt, seen map[*syntax.Stmt]bool) []*syntax.Stmt {
	if seen[stmt] {
		return nil
	}
	seen[stmt] = true
	if pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) {
		return append(stagesOf(pipe.X, seen), stagesOf(pipe.Y, seen)...)
	}
	return []*syntax.Stmt{stmt}
}

// judge surrounds a pipeline with the code that gathers and judges its statuses.
func (s *script) judge(stages []*syntax.Stmt) {
	start, _ := extent(stages[0])
	_, end := extent(stages[len(stages)-1])
	if s.stagesRead >= end {
		return // the script judges for itself, and our call would overwrite what it reads
	}
	kinds, simple := "", !s.hasFunctions
	for _, stage := range stages {
		call, isCall := stage.Cmd.(*syntax.CallExpr)
		switch {
		case !isGrep(stage):
			kinds += "x"
		case len(stage.Redirs) == 0:
			kinds += "g"
		default:
			kinds += "r"
			// Deferred, to follow what else is inserted where the stage starts.
			defer s.insert(call.Args[0].Pos().Offset(), "__mrfs_grep ")
		}
		simple = simple && isCall
	}
	// A ! keeps `set -e` from acting before the judge, but also disarms it
	// inside any stage that is more than a plain command.
	negate := ""
	if simple {
		negate = "! "
	}
	call := fmt.Sprintf("; __mrfs_judge %s %s ", s.forgivenStatus(start, end), kinds)
	if s.bash {
		s.insert(start, "{ "+negate)
		s.insert(end, call+`"${PIPESTATUS[@]}"; }`)
		return
	}
	// Plain sh has no PIPESTATUS: each stage leaves its status in a file.
	dir := fmt.Sprintf("__mrfs_%d", start)
	s.insert(start, fmt.Sprintf("{ %s=$(mktemp -d) || exit; ", dir))
	for i, stage := range stages {
		from, to := extent(stage)
		s.insert(from, "{ ( ")
		if simple {
			s.insert(to, " ) && :")
		} else {
			s.insert(to, " )")
		}
		s.insert(to, fmt.Sprintf(`; echo $? >"$%s/%d"; }`, dir, i))
		call += fmt.Sprintf(`"$(cat "$%s/%d")" `, dir, i)
	}
	s.insert(end, fmt.Sprintf(`%s$(rm -r "$%s"); }`, call, dir))
}

// forgivenStatus is the status of a pipeline whose last stage is forgiven.
func (s *script) forgivenStatus(start, end uint) string {
	if s.statusRead >= end {
		return "''"
	}
	for _, node := range s.tested {
		if node.Pos().Offset() <= start && start < node.End().Offset() {
			return "141"
		}
	}
	return "0"
}

// extent is a stage's range, less any leading !, terminator or here-document's body.
func extent(stage *syntax.Stmt) (start, end uint) {
	start = ^uint(0)
	if stage.Cmd != nil {
		start, end = stage.Cmd.Pos().Offset(), stage.Cmd.End().Offset()
	}
	for _, redirect := range stage.Redirs {
		start, end = min(start, redirect.Pos().Offset()), max(end, redirect.Word.End().Offset())
	}
	return start, end
}

func isGrep(stage *syntax.Stmt) bool {
	call, ok := stage.Cmd.(*syntax.CallExpr)
	if !ok {
		return false
	}
	for i, word := range call.Args {
		var typed strings.Builder
		_ = syntax.NewPrinter().Print(&typed, word) // a Builder cannot fail
		arg := strings.Trim(typed.String(), `\"'`)
		switch name := path.Base(arg); {
		case slices.Contains(wrappers, name):
		case i > 0 && (strings.Contains(arg, "=") || strings.IndexAny(arg, "-0123456789") == 0): // a wrapper's own argument
		default:
			return slices.Contains(greps, name)
		}
	}
	return false
}

func (s *script) insert(offset uint, text string) {
	s.insertions = append(s.insertions, insertion{offset, text})
}

func (s *script) edited() string {
	slices.SortStableFunc(s.insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	var text strings.Builder
	var done uint
	for _, in := range s.insertions {
		text.WriteString(s.source[done:in.offset])
		text.WriteString(in.text)
		done = in.offset
	}
	return text.String() + s.source[done:]
}
