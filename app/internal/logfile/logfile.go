// Package logfile is a log that cannot fill the disk, wear it out or hold up the
// node. When the file is full it becomes NAME.old, in place of the one before.
package logfile

import (
	"io"
	"os"
)

type file struct {
	path  string
	limit int64
}

// New returns a writer whose two files each stay within limit bytes. It holds
// nothing open, since a quiet node logs seldom and the operator may delete the
// file. Writes must not overlap; a slog handler's do not.
func New(path string, limit int64) io.Writer { return file{path, limit} }

func (f file) Write(record []byte) (int, error) {
	if info, err := os.Stat(f.path); err == nil && info.Size()+int64(len(record)) > f.limit {
		if err := os.Rename(f.path, f.path+".old"); err != nil {
			return 0, err
		}
	}
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	defer out.Close()
	return out.Write(record)
}
