package port

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

const (
	folderPoll  = time.Second
	folderQueue = 1 << 15 // frames that wait to be written
	// A folder that has more is neither read nor written.
	maxFolderFiles = 1 << 16
	maxFolderBytes = 1 << 30
	maxFolderFile  = 1 << 17
)

type folder struct {
	base
	dir, extension string
	nameOf         func(frame []byte) string
	open           atomic.Bool
	queue          chan []byte

	known map[string]folderFile
}

type folderFile struct {
	size  int64
	whole bool // it held a frame, and need not be read again
}

// Folder keeps each frame as a file with the given extension, in a directory that others read and
// write too. nameOf gives the rest of a frame's file name, or nothing if it is not a whole frame.
// The port is Up while the directory is there and writable. It deletes nothing.
func Folder(name, dir, extension string, nameOf func(frame []byte) string, events chan<- Event) Port {
	f := &folder{dir: dir, extension: extension, nameOf: nameOf, queue: make(chan []byte, folderQueue)}
	f.init(context.Background(), f, name, events)
	f.keepOpen(func() error {
		err := f.session()
		f.open.Store(false)
		for len(f.queue) > 0 {
			<-f.queue
			f.dropped.Add(1)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the folder %s is missing: create it, or plug its disk in; roost keeps looking", dir)
		}
		return fmt.Errorf("cannot use the folder %s (%w): roost keeps trying", dir, plain(err))
	})
	return f
}

func (f *folder) Send(frame []byte) {
	if f.open.Load() {
		select {
		case f.queue <- bytes.Clone(frame):
			return
		default:
		}
	}
	f.dropped.Add(1)
}

func (f *folder) session() error {
	const writable = 2
	if err := syscall.Access(f.dir, writable); err != nil {
		return err
	}
	f.known = nil
	poll := time.NewTicker(folderPoll)
	defer poll.Stop()
	for err := f.scan(); ; {
		if err != nil {
			return err
		}
		select {
		case frame := <-f.queue:
			err = f.write(frame)
		case <-poll.C:
			err = f.scan()
		case <-f.ctx.Done():
			// The sender has counted these as sent.
			for err == nil && len(f.queue) > 0 {
				err = f.write(<-f.queue)
			}
			return f.ctx.Err()
		}
	}
}

// scan reports the files that are new, or were cut short and have since grown.
func (f *folder) scan() error {
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return err
	}
	present := make(map[string]folderFile, len(f.known))
	var fresh []string
	var total int64
	for _, entry := range entries {
		name := entry.Name()
		if filepath.Ext(name) != f.extension || name[0] == '.' || !entry.Type().IsRegular() {
			continue
		}
		file := f.known[name]
		if !file.whole {
			if info, err := entry.Info(); err == nil && info.Size() != file.size {
				file.size, fresh = info.Size(), append(fresh, name)
			}
		}
		present[name], total = file, total+min(file.size, maxFolderFile)
	}
	if len(present) > maxFolderFiles || total > maxFolderBytes {
		return fmt.Errorf("it holds over %d files or 1 GiB; delete those older than 30 days", maxFolderFiles)
	}
	if f.known = present; !f.open.Swap(true) {
		f.up(f.dir)
	}
	for _, name := range fresh {
		// One file that cannot be read must not hide the others.
		if frame, err := readCapped(filepath.Join(f.dir, name)); err == nil && f.ctx.Err() == nil {
			present[name] = folderFile{present[name].size, f.nameOf(frame) != ""}
			f.emit(Event{Kind: Frame, Data: frame})
		}
	}
	return nil
}

func readCapped(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFolderFile))
}

// write puts a file in place whole, since other programs read each name only once.
func (f *folder) write(frame []byte) error {
	name := f.nameOf(frame) + f.extension
	if name == f.extension || f.known[name].whole {
		return nil
	}
	f.known[name] = folderFile{int64(len(frame)), true}
	// Who may read it is up to the folder's own mode.
	return renameio.WriteFile(filepath.Join(f.dir, name), frame, 0o644, renameio.WithTempDir(f.dir), renameio.IgnoreUmask())
}
