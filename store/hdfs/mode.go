package hdfs

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	gohdfs "github.com/colinmarc/hdfs/v2"
)

// modeFor returns the mode to ask for a new file or directory. Below a default
// ACL the umask does not count. Hadoop's client sends both modes for the NameNode
// to choose from, but the library sends one.
func (c *client) modeFor(name string, unmasked fs.FileMode) (fs.FileMode, error) {
	masked := unmasked &^ c.umask
	if masked == unmasked || strings.EqualFold(c.conf.values["dfs.namenode.posix.acl.inheritance.enabled"], "false") {
		return masked, nil
	}
	for dir := path.Dir(name); ; dir = path.Dir(dir) {
		acl, err := c.GetAclStatus(dir)
		switch {
		case errors.Is(err, fs.ErrNotExist) && dir != "/": // it will inherit what its parent has
		case err == nil && slices.ContainsFunc(acl.Entries, func(e gohdfs.AclEntry) bool { return e.Scope == gohdfs.AclDefaultScope }):
			return unmasked, nil
		case err != nil && mayPass(err):
			return 0, err
		default: // ACLs may be turned off, and any other refusal will come again
			return masked, nil
		}
	}
}
