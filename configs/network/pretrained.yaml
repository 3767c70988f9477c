# As network/film, on a frozen ImageNet ResNet-18; --network.parts.image.model takes any timm or Hugging Face backbone
network:
  init_args:
    {fusion: film, instruction: slots, memory: 64, keypoints: false, features: 128,
     parts: {image: {class_path: lgrl.networks.PretrainedEncoder, model: timm/resnet18.a1_in1k, frozen: true}}}
