package spore

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/file"
	"roost/proto/spore/internal/seal"
	"roost/proto/spore/internal/topickey"
)

// tagOwnFile keeps the identifiers of the user's files apart from the digests of letters.
const tagOwnFile = "\x00F"

// Share sends a file where Post would send the draft, whose text is ignored, and returns it with
// its magnet. Only the manifest is pushed; the rest is fetched. It is sealed to a peer or under a
// keyed topic's key.
func (fs *fileStore) Share(now time.Time, d Draft, name string, data []byte) (File, error) {
	fs.setTime(now)
	if len(data) > MaxFile {
		return File{}, fmt.Errorf("the file is %d bytes and the limit is %d", len(data), MaxFile)
	}
	if d.Mix || d.Stamp > 0 {
		return File{}, errors.New("a file cannot go through a mix or bear a stamp")
	}
	name = file.SafeName(name)
	o := &outgoing{Dest: d.dest(), Direct: d.direct()}
	fs.outbox.dateMessage(o, d, []byte(name))
	fileID := fs.me.digest(o.Dest, fs.me.address, o.Dated, []byte(tagOwnFile+name))
	// An offer that is made again keeps its parts if it can, so that a fetch under way goes on.
	f, size := fs.offered(fileID), 0
	var parts []envelope.Envelope
	var held []*custody.Entry
	if f != nil && fs.lasts(f) && fs.isWhole(f) {
		held = fs.unpinned(f)
	} else {
		f = &sharedFile{Conversation: o.Dest, Name: name, Until: now.Add(mailLife), Own: true}
		f.Magnet, f.Digest = fileID, fileID
		parts = fs.cut(f, data, fs.topics.seals(d))
	}
	for _, part := range parts {
		size += part.Size()
	}
	for _, part := range held {
		size += int(part.Size)
	}
	if !fs.archive.CanKeepParts(len(parts)+len(held), size) {
		return File{}, errStoreFull
	}
	dated := o.Dated
	o, err := fs.outbox.newOutgoing(d, 0)
	if err != nil {
		return File{}, err
	}
	for _, part := range held {
		fs.archive.Mark(part, part.Marks|custody.Kept)
	}
	for _, part := range parts {
		fs.archive.Put(now, label(part, part.ID(), f.partMarks(part)|custody.Own), part.Wire(), mailLife)
	}
	fs.outbox.dateMessage(o, Draft{Dated: dated}, nil)
	o.File, o.Keyed = f.Magnet, fs.topics.keyed(d) != nil
	fs.save(f)
	fs.outbox.byTag.Put(o.Tag, o)
	fs.outbox.build(o)
	described := f.describe()
	described.Magnet, described.Have = cmp.Or(f.Offer, f.Magnet), described.Parts
	return described, nil
}

// cut makes the parts of a file of the user's, and gives it its manifest and, if it is sealed, its key.
func (fs *fileStore) cut(f *sharedFile, data []byte, sealed bool) []envelope.Envelope {
	root := file.Manifest{Name: f.Name, ChunkSize: fs.chunkSize(), FileID: f.Digest}
	if sealed {
		f.Key, root.Name = new(seal.RandomKey(fs.cfg.Random)), sealedName
	}
	f.Expiry = expiryAfter(fs.date(), mailLife)
	root, parts := file.Build(root, data, f.Key, f.Expiry)
	f.Root = root.Encode()
	return parts
}

// lasts reports whether a file of the user's can still be fetched for some days.
func (fs *fileStore) lasts(f *sharedFile) bool {
	const margin = 2 * day
	expired := f.Expiry != 0 && int64(f.Expiry) < fs.date()+int64(margin.Seconds())
	return f.Until.Sub(fs.now) > margin && !expired
}

func (fs *fileStore) canOffer(magnet ID) bool {
	f := fs.byMagnet.Get(magnet)
	return f != nil && fs.lasts(f)
}

func (fs *fileStore) signed(o *outgoing, magnet ID) {
	if f := fs.byMagnet.Get(o.File); f != nil {
		f.Offer = magnet
		fs.save(f)
	}
}

// manifestOf is the root with which to offer a file, its key sealed for whoever may read it now.
func (fs *fileStore) manifestOf(o *outgoing) (payload []byte, problem string) {
	if !fs.canOffer(o.File) {
		return nil, "the file expired before it could be delivered; `retry` offers it again"
	}
	f := fs.byMagnet.Get(o.File)
	root := f.manifest()
	switch t := fs.topics.byAddress.Get(o.Dest); {
	case f.Key == nil:
	case o.Direct:
		o.SealedTo, _ = fs.peers.find(o.Dest).prekey()
		root.Header = seal.To(fs.cfg.Random, o.SealedTo, file.EncodeHeader(*f.Key, f.Name))
	case t == nil || t.Keys == nil:
		return nil, "the topic's key was removed before this left"
	default:
		root.Header = topickey.Encrypt(fs.cfg.Random, t.key(), file.EncodeHeader(*f.Key, f.Name))
	}
	return root.Encode(), ""
}
