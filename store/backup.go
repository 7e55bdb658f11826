package store

import "errors"

// BackupFile is [DB.Backup] of a database that another process may have open. It needs no passphrase.
func BackupFile(from, to string) error {
	db, err := connect(from, "mode=rw&_busy_timeout=5000") // a read-only connection would leave the log behind
	if err != nil {
		return err
	}
	if db.Check(); db.err == nil {
		db.Backup(to)
	}
	return errors.Join(db.err, db.Close())
}
