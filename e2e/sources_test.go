package e2e

import "testing"

func TestArchivesAndDocumentsThroughAMount(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.sh(`
			mkdir d; for i in 1 2 3; do seq $i 900 > d/$i.txt; done
			tar -czf a.tgz d/?.txt; tar -cf a.tar d/?.txt; /usr/bin/python3 -m zipfile -c a.zip d/?.txt
			printf '{"rows": [\n {"a": "]"},\n {"a": 2}\n]}' > a.json
			printf '<a><r>1\n</r><!-- <r/> --><r/></a>' > a.xml
			mrfs mount m -i tgz=a.tgz -i tar=a.tar -i zip=a.zip -i whole=a.tgz -i json=a.json -i xml=a.xml --split-size 1K \
				--set whole.format=whole --set whole.members='*' --set json.element=rows --set xml.element=r --set xml.split-size=4`)
		s.sh(`for a in tgz tar zip whole; do cat m/in/$a/* | cmp - <(cat d/*); done; cmp m/records/whole/split-00001/1 d/2.txt`)
		s.want(`for a in tgz tar; do ls m/in/$a | wc -l; done; cat m/records/tgz/split-00002/2; echo`, "3\n12\n4\n")
		s.want(`cat m/in/json/* m/in/xml/*; cat m/records/json/split-00000/2`, "{\"a\":\"]\"}\n{\"a\":2}\n<r>1\n</r>\n<r/>\n{\"a\":2}")
		s.sh(`mrfs unmount m`)
		s.want(`mrfs run -q a.zip a.tgz --map 'echo ${MRFS_FILE##*/} $(wc -l)' | xargs`, "1.txt 900 2.txt 899 3.txt 898 1.txt 900 2.txt 899 3.txt 898\n")
		s.sh(`for job in a.tgz a.tar a.zip 'a.json --element rows' 'a.xml --element r'; do
			mrfs verify $job --split-size 9; mrfs inspect $job --split-size 20; done > /dev/null`)
	})
}
