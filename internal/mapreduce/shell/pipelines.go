package shell

import (
	"fmt"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// The shell's own pipefail cannot forgive a stage, and not every sh has it. So
// each pipeline is followed by a call of __mrfs_judge, which takes
//
//	$1  the status to give if the last stage is forgiven; empty for its own
//	$2  a letter a stage: g for a grep, r for one with redirections,
//	    o for a command that writes only to its stdout, else x
//	$3… the stages' statuses
//
// Of several failures it gives the last, or the first of those that always fail a task.
//
// A grep that finds nothing must stay false where something tests it. It then
// gives statusNoMatch, which whatever encloses it forgives in turn.
//
// A redirection that fails gives status 1 too. So a grep that has one runs under
// __mrfs_grep, which turns the grep's own 1 into 201 for the judge to turn back.
//
// SIGPIPE is forgiven only if the next stage stopped reading. A command such as tee
// or awk may have died of another pipe, with half of its work undone. So such a stage
// ends in __mrfs_stage, which asks __mrfs_unread whether stdout has lost its reader.
const (
	statusNoMatch = 202

	judgeFunction = `__mrfs_judge() { local soft="$1" kinds="$2" hard=0 last=0; shift 2; for last do ` +
		`case $last:$kinds in 0:*|1:g*|141:[go]?*%s) ;; 201:r*) last=1;; 141:?) hard=$((hard ? hard : 141));; ` +
		`*) hard=$((hard > 125 && hard < 193 ? hard : ${last:-1}));; esac; kinds=${kinds#?}; done; ` +
		`case $hard:$last in 0:0) return 0;; 0:*) return "${soft:-$last}";; esac; return "$hard"; }; `
	grepFunction  = `__mrfs_grep() { "$@" || return $(($? == 1 ? 201 : $?)); }; `
	stageFunction = `__mrfs_stage() { [ "$1" = 141 ] && __mrfs_unread || return "$1"; }; `

	// The writing end of a pipe counts as readable once it has no reader.
	unreadInBash = `__mrfs_unread() { [ -p /dev/fd/1 ] && read -t 0 <&1; }; `
	// Plain sh can only try a write. If that works it has spoiled the output, so it fails the task.
	unreadInSh = `__mrfs_unread() { (echo) 2>/dev/null || return 0; __mrfs_report 0 141; return 1; }; `

	// A script that `set -e` stops halfway never gets here, and is not forgiven.
	epilogue = "\n\n__mrfs_judge 0 x $?"
)

var (
	greps = []string{"grep", "egrep", "fgrep", "zgrep", "rg"}
	// filters write only to their stdout. Knowing that of the common ones saves a process.
	filters = []string{"cat", "cut", "echo", "gzip", "head", "jq", "printf", "sed", "seq", "sort", "tail", "tr", "uniq", "wc", "yes", "zcat"}
)

func (s *script) pipelineFunctions() string {
	noMatch, unread := "", unreadInSh
	if s.testsGrep { // In any other script, that status is a program's own.
		noMatch = fmt.Sprintf("|%d:x*", statusNoMatch)
	}
	if s.bash {
		unread = unreadInBash
	}
	return fmt.Sprintf(judgeFunction, noMatch) + grepFunction + stageFunction + unread
}

// stagesOf flattens a pipeline. Any other command is its own only stage.
func stagesOf(stmt *syntax.Stmt) []*syntax.Stmt {
	if pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) {
		return append(stagesOf(pipe.X), stagesOf(pipe.Y)...)
	}
	return []*syntax.Stmt{stmt}
}

func isGrep(stage *syntax.Stmt) bool { return slices.Contains(greps, commandName(stage)) }

// kindOf returns a stage's letter for the judge.
func kindOf(stage *syntax.Stmt) string {
	switch {
	case isGrep(stage) && len(stage.Redirs) == 0:
		return "g"
	case isGrep(stage):
		return "r"
	case slices.Contains(filters, commandName(stage)) && len(stage.Redirs) == 0 && !holds[*syntax.ProcSubst](stage):
		return "o"
	}
	return "x"
}

// judge surrounds a pipeline with the code that gathers and judges its statuses.
func (s *script) judge(stages []*syntax.Stmt, at place) {
	start, end := extent(stages...)
	kinds, simple := "", !s.hasFunctions
	for _, stage := range stages {
		_, isCall := stage.Cmd.(*syntax.CallExpr)
		kinds, simple = kinds+kindOf(stage), simple && isCall
	}
	forgiven := "0"
	switch {
	case s.statusRead >= end:
		forgiven = "''"
	case at.withinTest:
		forgiven = fmt.Sprint(statusNoMatch)
		s.testsGrep = s.testsGrep || slices.ContainsFunc(stages, isGrep)
	}
	call := fmt.Sprintf("; __mrfs_judge %s %s ", forgiven, kinds)
	// A ! or && keeps `set -e` from acting before the judge, but also disarms it
	// inside any stage that is more than a plain command.
	negate, disarm := "", ""
	if simple {
		negate, disarm = "! ", " && :"
	}
	// Plain sh has no PIPESTATUS: each stage leaves its status in a file.
	dir := fmt.Sprintf("__mrfs_%d", start)
	if s.bash {
		s.surround(start, end, "{ "+negate, call+`"${PIPESTATUS[@]}"; }`)
	} else {
		for i := range stages {
			call += fmt.Sprintf(`"$(cat "$%s/%d")" `, dir, i)
		}
		s.surround(start, end, fmt.Sprintf("{ %s=$(mktemp -d) || exit; ", dir), fmt.Sprintf(`%s$(rm -r "$%s"); }`, call, dir))
	}

	for i, stage := range stages {
		after := ""
		if i < len(stages)-1 && (kinds[i] == 'x' || kinds[i] == 'r') {
			after = "; __mrfs_stage $? && :"
		}
		if !s.bash {
			after = disarm + after + fmt.Sprintf(`; echo $? >"$%s/%d"`, dir, i)
		}
		from, to := extent(stage)
		if after != "" {
			s.surround(from, to, "{ ( ", " )"+after+"; }")
		}
		if kinds[i] == 'r' {
			s.surround(stage.Cmd.(*syntax.CallExpr).Args[0].Pos().Offset(), to, "__mrfs_grep ", "")
		}
	}
}
