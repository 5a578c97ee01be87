// Package result says what a commit leaves in an output's directory beside the
// data. Jobs that write a directory and jobs that read one both go by it.
package result

import (
	"io/fs"
	"slices"
	"strings"
)

// The commit's own names, at the top of the directory.
const (
	SuccessName   = "_SUCCESS"
	ManifestName  = ".manifest.json"
	TemporaryName = "_temporary"
	LockName      = ".mrfs-lock"
	// UnfinishedName marks files that a plain mount has shown and not committed.
	UnfinishedName = ".mrfs-unfinished"
	// LedgerName is where only-new jobs keep what they have read.
	LedgerName = ".mrfs-ledger"
	// ReceiptPrefix and a job's id name the evidence of an append whose user has not been told of it.
	ReceiptPrefix = ".mrfs-receipt-"
)

var reserved = []string{SuccessName, ManifestName, TemporaryName, LockName, LedgerName, UnfinishedName}

// SkippedDir holds a file, named by SkippedPrefix and the job's id, for each job that left bad records out.
const (
	SkippedDir    = "_skipped"
	SkippedPrefix = "records-"
)

// Reserved reports whether a path below the directory is, or lies in, one of the commit's own.
func Reserved(rel string) bool {
	top, _, _ := strings.Cut(rel, "/")
	return slices.Contains(reserved, top) || strings.HasPrefix(top, ReceiptPrefix) || strings.HasPrefix(top, LockName+"-takeover")
}

// IsRelative reports whether rel is a clean path that stays below its directory.
func IsRelative(rel string) bool { return rel != "." && fs.ValidPath(strings.ToValidUTF8(rel, "?")) }
