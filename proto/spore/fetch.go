package spore

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"roost/internal/pace"
	"roost/proto/airtime"
	"roost/proto/internal/table"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/file"
)

// partOverhead is more than an envelope, a chunk's header and its tag add to the chunk.
const partOverhead = 64

// A fetch pulls a file's parts from neighbours, a WANT at a time. All its progress is the parts
// in custody, so it resumes from them.
type fetch struct {
	file    *sharedFile
	root    file.Manifest
	missing *table.Table[ID, int] // to the depth of each
	named   int                   // parts that manifests have named so far
	chunks  int                   // held

	asked    map[ID]bool
	source   *link // that last supplied a part
	wrapped  bool
	patience time.Duration
	stalled  bool // its last WANT went unanswered
	timer    pace.Timer
}

var magnetPattern = regexp.MustCompile(`(?i)\b(?:spore|magnet):([0-9a-f]{32})\b`)

// FindMagnet finds a link to a file in a message's text, as other SPORE programs attach them.
func FindMagnet(text string) (magnet ID, ok bool) {
	match := magnetPattern.FindStringSubmatch(text)
	if match == nil {
		return magnet, false
	}
	_, err := hex.Decode(magnet[:], []byte(match[1]))
	return magnet, err == nil
}

func (fs *fileStore) fetchOf(magnet ID) *fetch {
	if i := slices.IndexFunc(fs.fetches, func(t *fetch) bool { return t.file.Magnet == magnet }); i >= 0 {
		return fs.fetches[i]
	}
	return nil
}

func (fs *fileStore) fetching(id ID) bool {
	return slices.ContainsFunc(fs.fetches, func(t *fetch) bool { return t.missing.Has(id) })
}

// Fetch starts or hurries the fetch of a file, which File events then report on. It goes on
// across restarts until the file expires. With many under way, it waits its turn.
func (fs *fileStore) Fetch(now time.Time, magnet ID) {
	fs.setTime(now)
	if t := fs.fetchOf(magnet); t != nil {
		t.patience = 0
		fs.askParts(t)
		return
	}
	f := fs.byMagnet.Get(magnet)
	if f == nil {
		f = &sharedFile{Magnet: magnet, Name: "file", Until: now.Add(mailLife)}
	}
	f.Wanted = true
	fs.save(f)
	fs.startOrWait(f)
}

// hasPlace reports whether another fetch may start. Those whose holders have gone take no place.
func (fs *fileStore) hasPlace() bool {
	moving := 0
	for _, t := range fs.fetches {
		if !t.stalled {
			moving++
		}
	}
	return moving < maxMovingFetches && len(fs.fetches) < maxFetches
}

func (fs *fileStore) startOrWait(f *sharedFile) {
	if fs.hasPlace() {
		fs.startFetch(f)
	} else {
		fs.emit(f.unfinished(fs.chunksHeld(f)))
	}
}

// waiting lists the files that are wanted and not being fetched, oldest first.
func (fs *fileStore) waiting() (files []*sharedFile) {
	for _, f := range fs.byMagnet.All() {
		if f.Wanted && fs.fetchOf(f.Magnet) == nil {
			files = append(files, f)
		}
	}
	return files
}

// placeFreed gives the files that wait their turn.
func (fs *fileStore) placeFreed() {
	fs.within(&fs.turnTimer, 0, func() {
		for _, f := range fs.waiting() {
			if fs.hasPlace() {
				fs.startFetch(f)
			}
		}
	})
}

// CancelFetch stops a fetch. The parts that have come stay, so it can be resumed.
func (fs *fileStore) CancelFetch(magnet ID) {
	if t := fs.fetchOf(magnet); t != nil {
		fs.timers.Stop(&t.timer)
		fs.fetches = slices.DeleteFunc(fs.fetches, func(other *fetch) bool { return other == t })
		fs.placeFreed()
	}
	if f := fs.byMagnet.Get(magnet); f != nil && f.Wanted {
		f.Wanted = false
		fs.save(f)
	}
}

func (fs *fileStore) resume() {
	for _, f := range fs.waiting() {
		fs.startOrWait(f)
	}
}

func (fs *fileStore) startFetch(f *sharedFile) {
	t := &fetch{file: f, missing: table.New[ID, int](math.MaxInt)}
	fs.fetches = append(fs.fetches, t)
	var err error
	if f.Root != nil {
		err = fs.plan(t)
	} else if e, ok := fs.archive.Read(fs.archive.Find(f.Magnet)); ok {
		err = fs.takeRoot(t, &arrival{Envelope: e, id: f.Magnet, origin: origin{trusted: true}})
	} else {
		t.missing.Put(f.Magnet, 0)
	}
	fs.advance(t, err)
}

func (fs *fileStore) takeRoot(t *fetch, a *arrival) error {
	if !fs.peers.authenticate(a) {
		return errors.New("the file's manifest is forged")
	}
	f, ok := fs.readRoot(a, fs.topics.byAddress.Get(a.Dest))
	if !ok {
		return errors.New("the link names no signed file that this node can open")
	}
	f.Wanted = true
	*t.file = *f
	fs.save(t.file)
	return fs.plan(t)
}

func (fs *fileStore) plan(t *fetch) error {
	t.root = t.file.manifest()
	if t.root.Length > MaxFile {
		return fmt.Errorf("the file is %d bytes and the limit is %d", t.root.Length, MaxFile)
	}
	if t.root.Chunks() > MaxFile/128 {
		return fmt.Errorf("the file is cut into %d chunks and the limit is %d", t.root.Chunks(), MaxFile/128)
	}
	return fs.need(t, t.root)
}

// need notes the parts that m names, and descends into those that are held.
func (fs *fileStore) need(t *fetch, m file.Manifest) error {
	// An honest tree has fewer inner manifests than chunks, plus one to a level.
	t.named += len(m.IDs)
	if uint64(t.named) > 2*t.root.Chunks()+8 {
		return file.ErrMalformed
	}
	for _, ref := range m.Children() {
		entry := fs.archive.Find(ref.ID)
		e, ok := fs.archive.Read(entry)
		if !ok {
			t.missing.Put(ref.ID, ref.Depth)
			continue
		}
		if err := fs.gotPart(t, ref, e); err != nil {
			return err
		}
		fs.archive.Mark(entry, entry.Marks|t.file.partMarks(e))
	}
	return nil
}

func (fs *fileStore) gotPart(t *fetch, ref file.Ref, e envelope.Envelope) error {
	if !file.IsPart(e) || e.Dest != envelope.AddressOf(t.root.FileID[:]) {
		return file.ErrMalformed
	}
	if ref.Depth == 0 {
		t.chunks++
		if uint64(e.Size()) > min(uint64(t.root.ChunkSize), t.root.Length)+partOverhead {
			return file.ErrMalformed
		}
		return nil
	}
	inner, ok := t.root.Inner(ref, e.Payload)
	if !ok || len(inner.Name) > 0 {
		return file.ErrMalformed
	}
	return fs.need(t, inner)
}

// takeFetched takes a part that a fetch is missing. The hash that named it vouches for it, so
// neither its expiry nor a quota matters, and it is not relayed.
func (fs *fileStore) takeFetched(a *arrival) (taken bool) {
	for _, t := range slices.Clone(fs.fetches) {
		if !t.missing.Has(a.id) {
			continue
		}
		ref := file.Ref{ID: a.id, Depth: t.missing.Get(a.id)}
		t.missing.Delete(a.id)
		delete(t.asked, a.id)
		if a.live() {
			t.source, t.wrapped = a.link, a.wrapped
		}
		t.patience, t.stalled = 0, false
		if t.file.Root == nil {
			fs.advance(t, fs.takeRoot(t, a)) // and it goes on as ordinary mail
			continue
		}
		err := fs.gotPart(t, ref, a.Envelope)
		if err == nil && !fs.archive.CanKeepParts(1, a.Size()) {
			err = errors.New("the SPORE store has no room for the file")
		}
		if err == nil {
			fs.archive.Put(fs.now, label(a.Envelope, a.id, t.file.partMarks(a.Envelope)), a.Wire(), mailLife)
		}
		fs.advance(t, err)
		taken = true
	}
	return taken
}

// advance reports progress, and asks for more once the last WANT has been answered.
func (fs *fileStore) advance(t *fetch, err error) {
	if err == nil && t.missing.Len() == 0 {
		_, err = fs.ReadFile(t.file.Magnet)
		if err == nil {
			fs.endFetch(t, "")
			return
		}
	}
	if err != nil {
		fs.endFetch(t, err.Error())
		return
	}
	if len(t.asked) == 0 || t.source != nil && t.source.scarce {
		fs.emit(t.file.unfinished(t.chunks))
	}
	if len(t.asked) == 0 {
		fs.askParts(t)
	} else {
		fs.after(&t.timer, fs.partPatience(t), func() { fs.askAgain(t) })
	}
}

func (fs *fileStore) endFetch(t *fetch, problem string) {
	fs.CancelFetch(t.file.Magnet)
	end := t.file.unfinished(t.chunks)
	end.Problem = problem
	if problem == "" {
		t.file.Fetched, end.Have = true, end.Parts
		fs.save(t.file)
		fs.onFetched(t.file)
	}
	fs.emit(end)
}

// partPatience is that of the link that last supplied a part, or else of the slowest.
func (fs *fileStore) partPatience(t *fetch) time.Duration {
	patience := max(t.patience, schedules[Wire].partPatience)
	for _, l := range fs.links.all {
		if t.source == nil || l == t.source {
			patience = max(patience, l.partPatience)
		}
	}
	return patience
}

// askParts sends one WANT to the link that last supplied a part, or else to every link.
func (fs *fileStore) askParts(t *fetch) {
	t.asked = map[ID]bool{}
	for _, l := range fs.links.all {
		o := order{class: airtime.Bulk, delay: l.backoff(radioChunk)}
		if l == t.source {
			o.forms = l.formFor(t.wrapped)
		} else if l.passive || slices.Contains(fs.links.all, t.source) {
			continue
		}
		var ids []ID
		for id := range t.missing.All() {
			if len(ids) == l.idsPerPacket(l.Form != Raw) {
				break
			}
			ids, t.asked[id] = append(ids, id), true
		}
		// Unless the author is in reach, or has long been silent, whoever can reach it may ask for us.
		o.passOn = !fs.peers.isNear(t.file.Author, l) || t.patience > 4*l.partPatience
		fs.syncer.sendIDs(l, envelope.Want, ids, o)
	}
	fs.after(&t.timer, fs.partPatience(t), func() { fs.askAgain(t) })
}

// askAgain widens the search and backs off. What went unanswered goes to the back, so that parts
// which no neighbour has do not hold up those that one does.
func (fs *fileStore) askAgain(t *fetch) {
	var unanswered []file.Ref
	for id, depth := range t.missing.All() {
		if len(unanswered) == len(t.asked) {
			break
		}
		if t.asked[id] {
			unanswered = append(unanswered, file.Ref{ID: id, Depth: depth})
		}
	}
	for _, ref := range unanswered {
		t.missing.Put(ref.ID, ref.Depth)
	}
	if t.patience > 0 {
		t.source = nil
	}
	if !t.stalled {
		t.stalled = true
		fs.placeFreed()
	}
	t.patience = min(2*fs.partPatience(t), 2*time.Hour)
	fs.askParts(t)
}

// hurryFetches asks again soon, because someone new is in reach.
func (fs *fileStore) hurryFetches() {
	for _, t := range fs.fetches {
		t.patience = 0
		fs.within(&t.timer, fs.partPatience(t), func() { fs.askAgain(t) })
	}
}
