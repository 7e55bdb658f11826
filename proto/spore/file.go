package spore

import (
	"errors"
	"slices"
	"time"

	"roost/internal/pace"
	"roost/proto/internal/table"
	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/file"
	"roost/proto/spore/internal/seal"
)

// sealedName stands in the manifest for a sealed file's real name.
const sealedName = "sealed"

var errUnknownFile = errors.New("that file is not known here, or has expired")

// A sharedFile is a root manifest that the user sent, was shown or asked for.
type sharedFile struct {
	Magnet       ID
	Conversation Address // the topic or peer that it belongs to
	Root         []byte  // the manifest; nil while only the magnet is known
	Name         string
	Key          *seal.Key // opened on arrival, since the prekey will not last
	Until        time.Time
	Own, Wanted  bool

	Author   Address
	Expiry   uint32 // of its parts, if it is the user's
	Digest   ID     // the same for every offer of it
	Receipts []ID   // the offers to acknowledge once it has been fetched
	Offer    ID     // of a file of the user's, which is kept under its digest: the manifest last signed
	Private  bool   // from a contact or on a keyed topic
	Fetched  bool

	checked int // how many chunks were held when it last proved incomplete
}

// fileStore shares the user's files and fetches those of others.
type fileStore struct {
	*host
	me      *identity
	archive *archive
	links   *linkSet
	peers   *directory
	quotas  *quotas
	syncer  *syncer
	topics  *topicList
	outbox  *outbox

	byMagnet *table.Table[ID, *sharedFile]
	fetches  []*fetch

	turnTimer     pace.Timer
	completeTimer pace.Timer
	handedIn      bool // parts have come in a bag or a folder
	onFetched     func(*sharedFile)
}

func (f *sharedFile) manifest() file.Manifest {
	m, _ := file.ParseManifest(f.Root)
	return m
}

func (f *sharedFile) describe() File {
	d := File{Magnet: f.Magnet, Name: f.Name, Parts: 1}
	if m := f.manifest(); f.Root != nil {
		d.Size, d.Parts = int64(min(m.Length, 1<<62)), int(min(m.Chunks(), 1<<30))
	}
	return d
}

// unfinished describes a file that cannot be opened yet.
func (f *sharedFile) unfinished(chunks int) File {
	d := f.describe()
	d.Have = min(chunks, d.Parts-1)
	return d
}

func (fs *fileStore) save(f *sharedFile) {
	if fs.byMagnet.Full() && !fs.byMagnet.Has(f.Magnet) {
		fs.drop(fs.nextToForget())
	}
	fs.byMagnet.Put(f.Magnet, f)
	fs.put(kindFile, f.Magnet.String(), f)
}

// nextToForget is the oldest file that was only offered or, failing that, the oldest.
func (fs *fileStore) nextToForget() (oldest *sharedFile) {
	for _, f := range fs.byMagnet.All() {
		if !f.Own && !f.Wanted {
			return f
		}
		if oldest == nil {
			oldest = f
		}
	}
	return oldest
}

func (fs *fileStore) drop(f *sharedFile) {
	fs.CancelFetch(f.Magnet)
	fs.byMagnet.Delete(f.Magnet)
	fs.cfg.Store.DeleteRecord(kindFile, f.Magnet.String())
}

func (fs *fileStore) sweep() {
	for _, f := range fs.byMagnet.All() {
		if !f.Until.After(fs.now) {
			if f.Wanted {
				end := f.unfinished(fs.chunksHeld(f))
				end.Problem = "no neighbour supplied the file before it expired"
				fs.emit(end)
			}
			fs.drop(f)
		}
	}
}

// ForgetFile stops fetching or serving a file, and drops its parts.
func (fs *fileStore) ForgetFile(magnet ID) {
	f := fs.byMagnet.Get(magnet)
	for _, own := range fs.byMagnet.All() {
		if own.Own && own.Offer == magnet {
			f = own
		}
	}
	if f == nil {
		return
	}
	for _, part := range fs.archive.partsOf(f.Root) {
		fs.archive.Release(part)
	}
	fs.drop(f)
}

// Unpin takes a file's parts out of the user's half of the store. They are served until they expire or are evicted.
func (fs *fileStore) Unpin(magnet ID) {
	f := fs.byMagnet.Get(magnet)
	if f == nil {
		return
	}
	for _, part := range fs.archive.partsOf(f.Root) {
		if part.Is(custody.Own) == f.Own { // the user may fetch a link to a file of their own
			fs.archive.Mark(part, part.Marks&^custody.Kept)
		}
	}
}

// unpinned lists a file's parts that are held outside the user's half of the store.
func (fs *fileStore) unpinned(f *sharedFile) []*custody.Entry {
	return slices.DeleteFunc(fs.archive.partsOf(f.Root), func(part *custody.Entry) bool { return part.Is(custody.Kept) })
}

func (fs *fileStore) isWhole(f *sharedFile) bool {
	_, err := fs.ReadFile(f.Magnet)
	return err == nil
}

// offered finds the latest offer with this digest, or nil.
func (fs *fileStore) offered(digest ID) *sharedFile {
	for _, f := range fs.byMagnet.Backward() {
		if f.Digest == digest {
			return f
		}
	}
	return nil
}

func (f *sharedFile) partMarks(part envelope.Envelope) custody.Marks {
	marks := custody.Part | custody.Kept
	if f.Key == nil {
		marks |= custody.Clear
	}
	if !file.IsChunk(part) {
		marks |= custody.Manifest
	}
	return marks
}

// readRoot checks a root manifest and opens its header with the topic's key or our prekeys.
func (fs *fileStore) readRoot(a *arrival, t *topic) (*sharedFile, bool) {
	m, ok := file.ParseManifest(a.Payload)
	keyed := t != nil && t.Keys != nil
	if !ok || !a.verified() || keyed && m.Header == nil || len(a.Payload) > maxRootBytes {
		return nil, false
	}
	f := &sharedFile{Magnet: a.id, Conversation: a.Dest, Root: m.Encode(), Until: fs.now.Add(mailLife)}
	f.Author, f.Private = a.sender, keyed || fs.peers.contacts.Has(a.sender)
	f.Digest = fs.me.digest(a.sender, a.Dest, 0, m.FileID[:])
	if a.sender == fs.me.address {
		f.Digest = m.FileID
	}
	if a.Dest == fs.me.address {
		f.Conversation = a.sender
	}
	if m.Header != nil {
		var header []byte
		if keyed {
			header, _ = fs.topics.openPost(t, a, m.Header)
		} else if fs.quotas.mayTry(a, len(fs.me.prekeys.Ring)) {
			header, _ = fs.me.prekeys.Ring.Open(m.Header)
		}
		f.Key = new(seal.Key)
		*f.Key, m.Name, ok = file.ParseHeader(header)
		if !ok {
			return nil, false
		}
	}
	f.Name = file.SafeName(m.Name)
	return f, true
}

// ReadFile returns a file whose parts are all held, each checked against its ID.
func (fs *fileStore) ReadFile(magnet ID) ([]byte, error) {
	f := fs.byMagnet.Get(magnet)
	if f == nil || f.Root == nil {
		return nil, errUnknownFile
	}
	return file.Read(f.manifest(), f.Key, fs.archive.heldPayload)
}

// Offer describes a file, with as many of its parts as are held.
func (fs *fileStore) Offer(magnet ID) File {
	f := fs.byMagnet.Get(magnet)
	if f == nil {
		return File{Magnet: magnet, Parts: 1, Problem: "the offer has expired"}
	}
	if f.Root == nil {
		return f.describe()
	}
	offer := f.describe()
	offer.Have = min(fs.chunksHeld(f), offer.Parts)
	return offer
}

func (fs *fileStore) chunksHeld(f *sharedFile) int {
	id := f.manifest().FileID
	return fs.archive.Chunks(envelope.AddressOf(id[:]))
}

// completeSoon is called for each offer and each part that comes unasked. A stranger's file is
// taken only from the user's own hand, or strangers could fill the disk.
func (fs *fileStore) completeSoon(a *arrival) {
	fs.handedIn = fs.handedIn || a.trusted || a.link != nil && a.link.passive
	fs.within(&fs.completeTimer, time.Second, fs.complete)
}

// complete finishes the files whose parts have all come unasked, as they do in a bag.
func (fs *fileStore) complete() {
	for _, f := range fs.byMagnet.All() {
		if f.Own || f.Fetched || f.Wanted || f.Root == nil || !f.Private && !fs.handedIn {
			continue
		}
		held := fs.chunksHeld(f)
		if held < f.describe().Parts || held == f.checked && !fs.handedIn {
			continue
		}
		f.checked = held
		if fs.isWhole(f) {
			fs.startFetch(f)
		}
	}
	fs.handedIn = false
}
