package fsnode

import (
	"math"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// pageCachePid stands for the caller when the kernel writes cached pages back.
const pageCachePid = math.MaxUint32

// markWriteback lets nodes tell such writes from a process's own. They come through
// any open handle and may carry any pid; go-fuse's nodes do not see the flag that tells.
type markWriteback struct{ fuse.RawFileSystem }

// Writev is what go-fuse calls first for every write.
func (m markWriteback) Writev(cancel <-chan struct{}, in *fuse.WriteIn, data [][]byte) (uint32, fuse.Status) {
	if in.WriteFlags&fuse.WRITE_CACHE != 0 {
		in.Pid = pageCachePid
	}
	return m.RawFileSystem.Writev(cancel, in, data)
}

// serve is fs.Mount, with writeback marked.
func serve(dir string, root fs.InodeEmbedder, opts *fs.Options) (*fuse.Server, error) {
	server, err := fuse.NewServer(markWriteback{fs.NewNodeFS(root, opts)}, dir, &opts.MountOptions)
	if err != nil {
		return nil, err
	}
	go server.Serve()
	return server, server.WaitMount()
}
