# The defaults. Put your own settings in another file and pass it with --configfile;
# `talktag init` writes one. docs/configuration.md explains every key.

recipes: [paper, tuned]
cache: cache          # stored embeddings and downloads; projects may share one folder
device: auto          # auto, cpu, mps, cuda, or one card such as cuda:1. On a cluster, cpu stops all GPU requests
precision: auto       # 16 bits on an NVIDIA card, and for heavy work on a CPU that has bfloat16; or float32, bfloat16, float16
seed: 0
shards: 1             # embedding and prediction jobs per input
spacy_pipeline: null  # an installed spaCy pipeline for the paper's lemmas; null is the lookup table

# Each is a hub name, a folder, torchvision:<model> or torchvision:<model>:<weights file>.
encoders:
  paper:
    text: google-bert/bert-base-uncased
    image: google/vit-base-patch16-224
  tuned:
    text: sentence-transformers/all-MiniLM-L12-v2
    image: timm/resnet18.a1_in1k  # frozen
    fine_tune: [auto]  # a small network that suits the images; or encoders, the quickest to tag with first

training:
  paper: {epochs: 100, patience: 10, batch_size: 64, learning_rate: 0.001, dropout: 0.5, chains: 10}
  tuned: {folds: 4, epochs: null, batch_size: 16, learning_rate: 0.002}  # null epochs suit the labels; 0 is no fine-tuning

# With none, the workflow runs on a simulated demo. examples/radiotalk.yaml shows a real one.
datasets: {}

reproduce:
  source: doi:10.5281/zenodo.7988868  # or a URL, a file or a folder

topic_encoders:
  text: [sentence-transformers/all-MiniLM-L6-v2, sentence-transformers/all-mpnet-base-v2]
  image: timm/vgg16.tv_in1k
  # Fetched only where there are ratings to learn from; null does without.
  entailment: facebook/bart-large-mnli
  reranker: cross-encoder/ms-marco-MiniLM-L6-v2
topic_ratings: null   # the topic-labelling paper's ratings; see docs/topics.md
