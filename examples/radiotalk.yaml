# The set-up of Chen et al. 2023, for those who have the RadioTalk dump and its images.
#   talktag --cores all --configfile examples/radiotalk.yaml

encoders:
  paper:
    text: google-bert/bert-base-uncased
    image: torchvision:vit_b_16  # the paper's weights; or torchvision:vit_b_16:<file> for a copy on disk

datasets:
  radiotalk:
    root: data/radiotalk
    forum:
      comments: radio_discussions.json
      link: "https://radiotalk.galaxyzoo.org/#/subjects/{subject_id}"
    catalogue:
      path: DR1_FIRST_radio_classifications.csv
      id: ZooniverseID
    images:
      - {name: radio, path: "images/{ZooniverseID}_radio.png", kind: radio}
      - {name: ir, path: "images/{ZooniverseID}_heatmap_contours.png", kind: sky}
    tags:
      # The paper's Table 1, with `ed` from the text below it, and the other spelling of artefact.
      targets:
        - {name: artefact, from: [artifact]}
        - {name: asymmetric, from: [onesided, corejet, headtail, hymor, hybrid, ed]}
        - {name: bent, from: [nat, wat]}
        - {name: compact}
        - {name: double, from: [doublelobe]}
        - {name: hourglass}
        - {name: noir_ifrs, from: [noir, ifrs]}
        - {name: overedge}
        - {name: restarted}
        - {name: triple}
        - {name: xshaped}
    split:
      by: id
      test: 0.15
      validation: 0.15
