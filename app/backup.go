package app

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"roost/store"
)

// Backup copies a directory's database to a new file, whether or not its node
// runs. It acts with the caller's rights, so it can write where a confined node cannot.
func Backup(dir, path string) error {
	from := filepath.Join(dir, "roost.db")
	switch err := unix.Access(from, unix.R_OK); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no database in %s; check --dir", dir)
	case err != nil:
		return fmt.Errorf("cannot read %s (%w); a backup holds the keys, so make it as the node's owner, or with sudo", from, err)
	}
	return store.BackupFile(from, path)
}
