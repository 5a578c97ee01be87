package main

import (
	"os"
	"syscall"

	"mrfs/internal/cli/job"
	"mrfs/internal/input/pipes"
	"mrfs/store"
)

// openPipes makes a job's pipes, if it has any, readable through stores. With
// stream it reads only the start of each that can be cut as it arrives.
// Their space is freed when this process ends.
func openPipes(j *job.Job, stream bool) (*pipes.Set, error) {
	set, err := pipes.Find(j.Inputs)
	if set == nil {
		return nil, err
	}
	if j.OnlyNew {
		return nil, job.Usagef("only-new is for files, which can be read again; a pipe gives only new data anyway, so use --if-exists append")
	}
	if j.Run.Resume {
		return nil, job.Usagef("a job that reads a pipe cannot be resumed, since nothing shows that its data is the same; " +
			"save the data to a file, or leave out --resume")
	}
	stores["file"] = set.Wrap(stores["file"])
	if stream {
		return set, set.Stream(j.Tmp)
	}
	return set, set.Spool(j.Tmp)
}

// firstPipeFD is where a server inherits the files of its order's pipes, in order.
const firstPipeFD = readyFD + 1

// spoolForServer reads the order's pipes, which a server in the background could not.
func (order *serveOrder) spoolForServer() (files []*os.File, err error) {
	set, err := openPipes(order.Job, false)
	if err != nil {
		return nil, err
	}
	for _, p := range set.Spooled() {
		order.Pipes, files = append(order.Pipes, p.Info), append(files, p.File)
	}
	return files, nil
}

// inheritPipes is the other end of spoolForServer.
func inheritPipes(infos []store.Info) {
	var spooled []pipes.Spooled
	for i, info := range infos {
		syscall.CloseOnExec(firstPipeFD + i)
		spooled = append(spooled, pipes.Spooled{Info: info, File: os.NewFile(uintptr(firstPipeFD+i), info.Path)})
	}
	stores["file"] = pipes.Show(stores["file"], spooled)
}
