"""The PyTorch side of pretrained encoders. Only this part needs the extra ``torch``."""
