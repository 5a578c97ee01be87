package fsnode

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	outtree "mrfs/internal/output/tree"
	"mrfs/outputs"
)

// newOutDir is out/. Every change below it comes through the kernel, so its
// inodes stay in go-fuse's tree, which answers lookups and listings.
func newOutDir(t *tree) fs.InodeEmbedder {
	roots := map[string]fs.InodeEmbedder{}
	if job := t.cfg.Outputs; job != nil {
		job.OnFailedDelivery(func(name string, err error) { _ = t.fail("out/"+name, err) })
		for _, root := range job.Roots() {
			if t.cfg.AllowOther && !anyoneMayRead(root.Location(), (*outtree.Node)(root).Traits()) {
				_ = root.SetPerm(0o700)
			}
			roots[root.Path()] = &outDir{outNode{tree: t, top: "out/", node: root}}
		}
	}
	return newFixedDir(t, roots)
}

// outNode is what an output's files and directories share.
type outNode struct {
	fs.Inode
	tree *tree
	top  string // the directory in the mount that holds the output
	node *outputs.Node
}

var _ interface {
	fs.NodeGetattrer
	fs.NodeSetattrer
	fs.NodeStatfser
} = (*outNode)(nil)

var errSealed = fmt.Errorf("a map file was changed after a reduce file had been opened; finish all mappers first: %w", syscall.EROFS)

// errno logs an error. The job itself knows whether that refuses its commit.
func (n *outNode) errno(child string, err error) syscall.Errno {
	if err == nil {
		return 0
	}
	if child != "" {
		child = "/" + child
	}
	name := n.top + n.node.Path() + child
	if errors.Is(err, syscall.EROFS) && n.top == "shuffle/" {
		return n.tree.fail(name, errSealed) // the reducers will lack these records
	}
	return n.tree.refuse(name, err)
}

func (n *outNode) attr(out *fuse.Attr) syscall.Errno {
	attr, err := n.node.Attr()
	*out = n.tree.attr(n.Mode()|uint32(attr.Perm), attr.Size, attr.Modified)
	return n.errno("", err)
}

func (n *outNode) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	return n.attr(&out.Attr)
}

func (n *outNode) Setattr(_ context.Context, _ fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	var err error
	if size, ok := in.GetSize(); ok {
		err = n.node.Truncate(int64(size))
	}
	if mode, ok := in.GetMode(); ok && err == nil {
		err = n.node.SetPerm(os.FileMode(mode))
	}
	if modified, ok := in.GetMTime(); ok && err == nil {
		err = n.node.SetModified(modified)
	}
	if err != nil {
		return n.errno("", err)
	}
	return n.attr(&out.Attr)
}

// Statfs tells the room where this output's bytes first go.
func (n *outNode) Statfs(_ context.Context, out *fuse.StatfsOut) syscall.Errno {
	dir := n.node.Location()
	if !(*outtree.Node)(n.node).Traits().OSPaths {
		dir = n.tree.cfg.Tmp
	}
	var st syscall.Statfs_t
	err := syscall.Statfs(dir, &st)
	out.FromStatfsT(&st)
	return fs.ToErrno(err)
}

type outDir struct{ outNode }

var _ interface {
	fs.NodeCreater
	fs.NodeMkdirer
	fs.NodeUnlinker
	fs.NodeRmdirer
	fs.NodeRenamer
	fs.NodeLinker
	fs.NodeSymlinker
	fs.NodeMknoder
	fs.NodeFsyncer
} = (*outDir)(nil)

func (d *outDir) adopt(ctx context.Context, child fs.InodeEmbedder, kind uint32) *fs.Inode {
	return d.NewPersistentInode(ctx, child, fs.StableAttr{Mode: kind, Ino: d.tree.newInos(1)})
}

func (d *outDir) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	node, err := d.node.Mkdir(name, os.FileMode(mode))
	if err != nil {
		return nil, d.errno(name, err)
	}
	child := &outDir{outNode{tree: d.tree, top: d.top, node: node}}
	return d.adopt(ctx, child, syscall.S_IFDIR), child.attr(&out.Attr)
}

func (d *outDir) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	waiting, stop := untilStopped(ctx)
	defer stop()
	node, handle, err := d.node.Create(waiting, name, os.FileMode(mode))
	if errors.Is(err, syscall.EINTR) {
		return nil, nil, 0, syscall.EINTR
	}
	if err != nil {
		return nil, nil, 0, d.errno(name, err)
	}
	child := &outFile{outNode: outNode{tree: d.tree, top: d.top, node: node}}
	inode := d.adopt(ctx, child, syscall.S_IFREG)
	out.Attr = d.tree.attr(syscall.S_IFREG|mode&0o777, 0, time.Now())
	fh, openFlags := child.opened(ctx, handle, flags)
	return inode, fh, openFlags, 0
}

func (d *outDir) Unlink(_ context.Context, name string) syscall.Errno {
	if err := d.node.Remove(name); err != nil {
		return d.errno(name, err)
	}
	d.forget(name)
	return 0
}

func (d *outDir) Rmdir(ctx context.Context, name string) syscall.Errno { return d.Unlink(ctx, name) }

func (d *outDir) forget(name string) {
	if child := d.GetChild(name); child != nil {
		child.ForgetPersistent()
	}
}

func (d *outDir) Rename(_ context.Context, name string, newParent fs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	to, isOutput := newParent.(*outDir)
	switch {
	case flags&^unix.RENAME_NOREPLACE != 0: // the kernel has seen to that one
		return syscall.EINVAL
	case !isOutput:
		return syscall.EXDEV
	}
	err := d.node.Rename(name, to.node, newName)
	if errors.Is(err, syscall.EXDEV) {
		return syscall.EXDEV // no failure: mv goes on to copy
	}
	if err == nil {
		to.forget(newName)
	}
	return d.errno(name, err)
}

// Fsync is for tools that sync a directory after a rename. The commit does that.
func (d *outDir) Fsync(context.Context, fs.FileHandle, uint32) syscall.Errno { return 0 }

var errOnlyFiles = fmt.Errorf("an output holds only files and directories: %w", syscall.EPERM)

func (d *outDir) Link(_ context.Context, _ fs.InodeEmbedder, name string, _ *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return nil, d.errno(name, errOnlyFiles)
}

func (d *outDir) Symlink(_ context.Context, _, name string, _ *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return nil, d.errno(name, errOnlyFiles)
}

func (d *outDir) Mknod(_ context.Context, name string, _, _ uint32, _ *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return nil, d.errno(name, errOnlyFiles)
}
