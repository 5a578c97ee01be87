package shell

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The shell forgets the status of most commands: of all but the last in `a; b`, of
// each turn of a loop, of `a &` and of `<(a)`. So such a command is followed by a check,
// which reports a failure to us as the line "NUMBER STATUS" on reportFD, and keeps $?.

// A fate is what becomes of a command's status.
type fate int

const (
	// passedOn makes it the status of what encloses the command.
	passedOn fate = iota
	// dropped loses it.
	dropped
	// asked takes a failure to mean "no", as in `a && b; c`. Only a grave one is reported.
	asked
	// handled leaves any failure to the script, as in `a || b` and `if a`.
	handled
)

// A place is where in the script a command stands.
type place struct {
	fate fate
	// withinTest is set if the status may decide what runs next, however far out.
	withinTest bool
}

func (at place) with(f fate) place { return place{f, at.withinTest} }

var condition = place{handled, true}

// checkFunction defines __mrfs_check, which takes a status, the command's number and
// the least status to report; and __mrfs_entered, whose third is whether the command began.
func (s *script) checkFunction() string {
	to := fmt.Sprint("&", reportFD)
	if !s.bash { // Plain sh can name only ten descriptors.
		to = fmt.Sprint("/dev/fd/", reportFD)
	}
	return `__mrfs_report() { echo "$1 $2" >` + to + `; }; ` +
		`__mrfs_check() { [ "$1" -lt "$3" ] || __mrfs_stage "$1" || __mrfs_report "$2" "$1"; return "$1"; }; ` +
		`__mrfs_entered() { [ "$3" = yes ] || __mrfs_report "$2" 1; return "$1"; }; `
}

func (s *script) visitList(list []*syntax.Stmt, last place) {
	for i, stmt := range list {
		switch {
		case stmt.Background:
			s.visitBackground(stmt, last)
		case i == len(list)-1:
			s.visit(stmt, last)
		case readsStatus(list[i+1]):
			s.visit(stmt, last.with(asked))
		default:
			s.visit(stmt, last.with(dropped))
		}
	}
}

// visitBackground checks a job if that changes nothing. A check takes a shell of its
// own, which $! would name in place of the command, and which holds the task's stdout
// even if the command is a server that writes elsewhere. And a job that the script
// kills has not failed.
func (s *script) visitBackground(stmt *syntax.Stmt, at place) {
	start, end := extent(stmt)
	mayBeServer := !s.waits && holds[*syntax.Redirect](stmt) && !strings.Contains(s.source[start:end], "MRFS_OUT")
	switch {
	case mayBeServer, s.kills:
	case s.namesJobs:
		s.visit(stmt, at.with(passedOn))
	default:
		s.visit(stmt, at.with(dropped))
	}
}

func readsStatus(stmt *syntax.Stmt) bool {
	if name := commandName(stmt); name == "exit" || name == "return" {
		return len(stmt.Cmd.(*syntax.CallExpr).Args) == 1 || holds[*syntax.ParamExp](stmt)
	}
	for node := range syntax.Preorder(stmt) {
		if p, ok := node.(*syntax.ParamExp); ok && p.Param != nil && (p.Param.Value == "?" || p.Param.Value == "PIPESTATUS") {
			return true
		}
	}
	return false
}

func (s *script) visit(stmt *syntax.Stmt, at place) {
	if stmt.Negated {
		at = condition
	}
	stages := stagesOf(stmt)
	_, end := extent(stages...)
	switch {
	case len(stages) == 1 && !isGrep(stmt):
		if s.mayFail(stmt, at) {
			s.check(stages, at.fate)
		} else if at.fate == dropped && len(stmt.Redirs) > 0 {
			s.checkRedirections(stmt)
		}
	case s.stagesRead >= end: // The script judges for itself, and our call would overwrite what it reads.
	case at.fate == dropped && s.statusRead >= end && isGrep(stages[len(stages)-1]):
		s.check(stages, asked) // The grep keeps its 1.
		s.judge(stages, at)
	default:
		s.check(stages, at.fate)
		s.judge(stages, at)
	}
	if len(stages) > 1 {
		at = at.with(passedOn)
	}
	for _, stage := range stages {
		s.visitParts(stage, at)
	}
}

// visitParts visits the commands inside one that is no pipeline.
func (s *script) visitParts(stmt *syntax.Stmt, at place) {
	eachTurn := at.with(max(at.fate, dropped))
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		left := condition
		if cmd.Op == syntax.AndStmt {
			left.fate = at.fate
			if at.fate == dropped {
				left.fate = asked
			}
		}
		s.visit(cmd.X, left)
		s.visit(cmd.Y, at)
	case *syntax.Block:
		s.visitList(cmd.Stmts, at)
	case *syntax.Subshell:
		s.visitList(cmd.Stmts, at.with(passedOn))
	case *syntax.IfClause:
		for clause := cmd; clause != nil; clause = clause.Else {
			s.visitList(clause.Cond, condition)
			s.visitList(clause.Then, at)
		}
	case *syntax.WhileClause:
		s.visitList(cmd.Cond, condition)
		s.visitList(cmd.Do, eachTurn)
	case *syntax.ForClause:
		s.visitList(cmd.Do, eachTurn)
	case *syntax.CaseClause:
		for _, item := range cmd.Items {
			s.visitList(item.Stmts, at)
		}
	case *syntax.FuncDecl:
		s.visit(cmd.Body, place{passedOn, true})
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			s.visit(cmd.Stmt, at)
		}
	}
	s.visitSubstitutions(stmt, at)
}

// visitSubstitutions visits the commands in a statement's own words.
func (s *script) visitSubstitutions(stmt *syntax.Stmt, at place) {
	inWord, inProcess := at.with(max(at.fate, asked)), at.with(max(at.fate, dropped))
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) == 0 && len(call.Assigns) == 1 {
		inWord = at.with(passedOn) // x=$(a) has a's status
	}
	syntax.Walk(stmt, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			return node == stmt
		case *syntax.CmdSubst:
			// Between backquotes, a backslash makes the shell read other text than we see.
			if !node.Backquotes || !strings.Contains(s.source[node.Pos().Offset():node.End().Offset()], "\\`") {
				s.visitList(node.Stmts, inWord)
			}
			return false
		case *syntax.ProcSubst:
			s.visitList(node.Stmts, inProcess)
			return false
		}
		return true
	})
}

var (
	// The status of these builtins is an answer, or cannot tell of lost data. Leaving
	// them unchecked keeps a loop over lines as fast as it was typed.
	harmless = []string{":", "break", "continue", "echo", "exit", "getopts", "hash", "let", "printf", "read", "return", "shift", "true", "type"}
	// These are worth a warning where nothing asks for their answer.
	predicates = []string{"[", "test", "false"}
)

// mayFail reports whether a command that is no pipeline needs a check. The commands
// inside a compound one get their own.
func (s *script) mayFail(stmt *syntax.Stmt, at place) bool {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.Subshell, nil: // nil is a redirection alone
		return true
	case *syntax.TestClause:
		return at.fate == dropped
	case *syntax.CallExpr:
		switch name := commandName(stmt); {
		case len(cmd.Args) == 0:
			return holds[*syntax.CmdSubst](stmt)
		case name == "echo" || name == "printf" || name == ":":
			return len(stmt.Redirs) > 0
		case name == "wait" || name == "kill":
			return name == "wait" && !s.kills // The script may have ended that job itself.
		case slices.Contains(predicates, name):
			return at.fate == dropped
		default:
			return !slices.Contains(harmless, name)
		}
	}
	return false
}

// check has a command report its failure, if the shell would lose that.
func (s *script) check(stages []*syntax.Stmt, f fate) {
	if f == passedOn || f == handled {
		return
	}
	least := 1
	if f == asked {
		least = statusCannotRun
	}
	start, end := extent(stages...)
	s.surround(start, end, "{ ", fmt.Sprintf("; case $? in (0) ;; (*) __mrfs_check $? %d %d && :;; esac; }", len(s.checked), least))
	s.checked = append(s.checked, s.source[start:end])
}

// checkRedirections reports a block, loop or choice that never began, as in
// `for …; done > no/such/file`. Its status cannot tell, since that may be the
// answer of its last command.
func (s *script) checkRedirections(stmt *syntax.Stmt) {
	switch stmt.Cmd.(type) {
	case *syntax.Block, *syntax.WhileClause, *syntax.ForClause, *syntax.IfClause, *syntax.CaseClause:
	default:
		return
	}
	if readsStatus(stmt) { // which the assignments would clear
		return
	}
	start, end := extent(stmt)
	number := len(s.checked)
	entered := fmt.Sprint("__mrfs_entered_", number)
	s.surround(start, end, "{ "+entered+"=no; ", fmt.Sprintf("; __mrfs_entered $? %d $%s && :; }", number, entered))
	s.surround(start, stmt.Cmd.End().Offset(), "{ "+entered+"=yes; ", "; }")
	s.checked = append(s.checked, s.source[start:end])
}
