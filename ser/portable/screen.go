package portable

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"unicode/utf8"

	"github.com/ugorji/go/codec"
)

// screenJSON refuses the malformed JSON that the codec would accept.
func screenJSON(data []byte) ([]byte, error) {
	if !json.Valid(data) || !utf8.Valid(data) {
		return nil, errors.New("it is not one JSON value in UTF-8")
	}
	return data, nil
}

// A longNegative is the CBOR integer −1−n, which is too small for an int64.
type longNegative struct{ n uint64 }

func (x longNegative) String() string {
	n := new(big.Int).SetUint64(x.n)
	return n.Not(n).String()
}

// longNegativeTag carries a longNegative's n through the codec. The number is
// arbitrary, since screenCBOR lets no tag of the sender's through.
const longNegativeTag = 99

// untagged returns the longNegative that screenCBOR tagged, and any other
// document as it is.
func untagged(document any) any {
	if ext, ok := document.(codec.RawExt); ok && ext.Tag == longNegativeTag {
		if n, ok := ext.Value.(uint64); ok {
			return longNegative{n}
		}
	}
	return document
}

// screenCBOR removes what the codec reads wrongly. The codec rounds tagged times
// and big numbers, and recurses without limit on nested tags, so the tags that
// add nothing to their content (RFC 8949, 3.4.1 and 3.4.6) are dropped and the
// rest are refused. It also lets integers and lengths overflow an int64.
func screenCBOR(data []byte) ([]byte, error) {
	const (
		negativeType, bytesType, textType, mapType, tagType = 1, 2, 3, 5, 6
		timeTag, selfTag                                    = 0, 55799
		oneByte, eightBytes, indefinite                     = 24, 27, 31
	)
	errShort := errors.New("it ends early")
	kept := make([]byte, 0, len(data))
	for len(data) > 0 {
		major, info, size := data[0]>>5, data[0]&31, 1
		argument := uint64(info)
		if oneByte <= info && info <= eightBytes {
			if size, argument = 1+1<<(info-oneByte), 0; size > len(data) {
				return nil, errShort
			}
			for _, b := range data[1:size] {
				argument = argument<<8 | uint64(b)
			}
		}
		if bytesType <= major && major <= mapType && info != indefinite {
			// The argument counts bytes, items or entries, and each takes a byte at least.
			if argument > uint64(len(data)-size) {
				return nil, errShort
			}
			if major <= textType {
				size += int(argument)
			}
		}
		switch {
		case major == negativeType && argument > math.MaxInt64:
			kept = append(kept, tagType<<5|oneByte, longNegativeTag, info)
			kept = append(kept, data[1:size]...)
		case major != tagType:
			kept = append(kept, data[:size]...)
		case argument != timeTag && argument != selfTag || size == len(data):
			return nil, fmt.Errorf("it has tag %d: send times as RFC 3339 text, and big numbers as decimal text", argument)
		}
		data = data[size:]
	}
	return kept, nil
}
